import { generateKeyPairSync, sign, X509Certificate } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { TLSSocket } from "node:tls";
import { onTestFinished } from "vitest";
import { KubeClient } from "./client.ts";
import { loadKubeConfig } from "./config.ts";
import { listen } from "./server.fixture.ts";
import type { TransportOptions } from "./transport.ts";

export const POD = { apiVersion: "v1", kind: "Pod", namespace: "tor", name: "web" };

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

/** Self-signed, in PEM. Node cannot issue one, and unit tests have no openssl. */
export function certificateFor(commonName: string): { cert: string; key: string } {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "prime256v1" });
  const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
  const oid = (hex: string): Buffer => der(6, Buffer.from(hex, "hex"));
  const ecdsaWithSha256 = sequence(oid("2a8648ce3d040302"));
  const name = sequence(der(0x31, sequence(oid("550403"), der(12, Buffer.from(commonName)))));
  const validity = sequence(der(23, Buffer.from("200101000000Z")), der(24, Buffer.from("99991231235959Z")));
  const subjectKey = publicKey.export({ type: "spki", format: "der" });
  const signed = sequence(der(2, Buffer.from([1])), ecdsaWithSha256, name, validity, name, subjectKey);
  const signature = der(3, Buffer.from([0]), sign("sha256", signed, privateKey));
  return {
    cert: new X509Certificate(sequence(signed, ecdsaWithSha256, signature)).toString(),
    key: privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}

type Kubeconfig = Record<"clusters" | "users" | "contexts", unknown[]> & { "current-context": string };

interface Caller {
  headers: NodeJS.Dict<string[]>;
  commonName?: unknown;
}

/** A folder for a kubeconfig and its files, and an HTTPS API server that notes who calls. Both last for one test. */
export class Site {
  readonly folder = mkdtempSync(join(tmpdir(), "podmend-kubeconfig-"));
  readonly callers: Caller[] = [];
  readonly refusedTokens = new Set<string>();
  server = "";

  static async start(): Promise<Site> {
    const site = new Site();
    onTestFinished(() => rmSync(site.folder, { recursive: true }));
    const identity = certificateFor("api.test");
    site.write("ca.crt", identity.cert);
    const server = createServer({ ...identity, requestCert: true, rejectUnauthorized: false }, (request, response) => {
      const { subject } = (request.socket as TLSSocket).getPeerCertificate();
      site.callers.push({ headers: request.headersDistinct, commonName: subject?.CN });
      const isRefused = site.refusedTokens.has(request.headers.authorization?.replace("Bearer ", "") ?? "");
      response.writeHead(isRefused ? 401 : 200).end("{}");
    });
    site.server = `https://127.0.0.1:${await listen(server)}`;
    return site;
  }

  get authorizations(): (string | undefined)[] {
    return this.callers.map(({ headers }) => headers.authorization?.[0]);
  }

  write(name: string, content: string | Buffer): string {
    const path = join(this.folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: 0o700 });
    return path;
  }

  kubeconfig(user: object, cluster: object = {}): Kubeconfig {
    const trust = { server: this.server, "certificate-authority": "ca.crt", "tls-server-name": "api.test" };
    return {
      "current-context": "work",
      clusters: [{ name: "site", cluster: { ...trust, ...cluster } }],
      users: [{ name: "ann", user }],
      contexts: [{ name: "work", context: { cluster: "site", user: "ann" } }],
    };
  }

  client(kubeconfig: object | string, options?: TransportOptions): KubeClient {
    const isText = typeof kubeconfig === "string" || Buffer.isBuffer(kubeconfig);
    const file = this.write("config", isText ? kubeconfig : JSON.stringify(kubeconfig));
    const client = new KubeClient(loadKubeConfig({ kubeconfig: file, env: {} }).config, options);
    onTestFinished(() => client.close());
    return client;
  }
}
