import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type Server,
  type ServerResponse,
} from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { onTestFinished } from "vitest";
import type { Platform } from "../model/image.ts";
import { RegistryClient, type RegistryClientOptions } from "./client.ts";
import { digestOf } from "./reference.ts";
import { elf, type LayerSpec, tarOf } from "./layers/layer.fixture.ts";
import type { Descriptor } from "./manifest.ts";
import { loadRegistrySettings, type RegistryOptions } from "./settings.ts";

export const AMD64: Platform = { os: "linux", architecture: "amd64" };
export const ARM64: Platform = { os: "linux", architecture: "arm64" };

export interface Seen {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
}

/** May set headers and leave the rest to the registry. Once it has written the head, the answer is its own. */
export type Interceptor = (request: Seen, response: ServerResponse) => unknown;

/** A registry on loopback that lasts for one test. Content is shared by all repositories; tags are not. */
export class FakeRegistry {
  host = "";
  connections = 0;
  intercept: Interceptor | undefined;
  readonly requests: Seen[] = [];
  readonly content = new Map<string, Buffer>();
  readonly tags = new Map<string, string>();

  static async start(server: Server = createServer()): Promise<FakeRegistry> {
    const registry = new FakeRegistry();
    server.on("request", (request, response) => void registry.#handle(request, response));
    server.on("connection", () => registry.connections++);
    registry.host = await listen(server);
    return registry;
  }

  /** Such as `["HEAD manifests", "GET blobs"]`. */
  get calls(): string[] {
    return this.requests.map(({ method, url }) => `${method} ${url.pathname.split("/").at(-2)}`.trim());
  }

  put(content: Buffer | object, name?: string): Descriptor {
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    const digest = digestOf(bytes);
    this.content.set(digest, bytes);
    if (name) this.tags.set(name, digest);
    return { digest, size: bytes.length };
  }

  /** `name` is `repository:tag`. The image starts /app. */
  async putImage(
    name?: string,
    { platform = AMD64, layers = [{ app: elf("amd64") }] }: { platform?: Platform; layers?: LayerSpec[] } = {},
  ): Promise<Descriptor & { config: Descriptor; layers: Descriptor[] }> {
    const parts = {
      config: this.put({ ...platform, config: { Entrypoint: ["/app"], Cmd: ["serve"] } }),
      layers: await Promise.all(layers.map(async (layer) => this.put(gzipSync(await tarOf(layer))))),
    };
    return { ...this.put({ schemaVersion: 2, ...parts }, name), ...parts };
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url ?? "", `http://${this.host}`);
    const seen = { method: request.method ?? "", url, headers: request.headers, body: await text(request) };
    this.requests.push(seen);
    await this.intercept?.(seen, response);
    if (response.headersSent) return;

    const [, repository, item = ""] = /^\/v2\/(.+)\/(?:manifests|blobs)\/([^/]+)$/.exec(url.pathname) ?? [];
    const digest = this.tags.get(`${repository}:${item}`) ?? item;
    const content = this.content.get(digest);
    if (content) response.writeHead(200, { "docker-content-digest": digest, "content-length": content.length });
    else response.writeHead(404);
    response.end(content ?? "BODY-OF-THE-RESPONSE");
  }
}

/** Resolves with `127.0.0.1:PORT`. */
export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** A folder of executable files that lasts for one test. */
export async function folderOf(files: Record<string, string>): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "podmend-registry-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) await writeFile(join(folder, name), content, { mode: 0o700 });
  return folder;
}

export async function registriesFile(content: string | object): Promise<string> {
  const yaml = typeof content === "string" ? content : JSON.stringify(content);
  return join(await folderOf({ "registries.yaml": yaml }), "registries.yaml");
}

export async function clientWith(
  options: Partial<RegistryOptions> & Omit<RegistryClientOptions, "settings"> = {},
): Promise<RegistryClient> {
  const client = new RegistryClient({ ...options, settings: await loadRegistrySettings({ env: {}, ...options }) });
  onTestFinished(() => client.close());
  return client;
}

export function pullSecret(key: string, username: string, password: string): string {
  return JSON.stringify({ auths: { [key]: { username, password } } });
}

export function basic(login: string): string {
  return `Basic ${Buffer.from(login).toString("base64")}`;
}

/** Admits only `user:password`. */
export function requireBasic(login: string): Interceptor {
  return ({ headers }, response) =>
    headers.authorization === basic(login) ||
    response.writeHead(401, { "www-authenticate": 'Basic realm="test"' }).end("BODY-OF-THE-RESPONSE");
}
