import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createHttpsServer, type ServerOptions } from "node:https";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { describe, expect, it } from "vitest";
import { AMD64, ARM64, clientWith, FakeRegistry, listen, registriesFile } from "../../src/registry/registry.fixture.ts";
import { pushImage, sharedCluster } from "../cluster/index.ts";

const cluster = sharedCluster();

const readerWith = async (options: Parameters<typeof clientWith>[0] = {}) => (await clientWith(options)).readerFor([]);

describe("a real registry", () => {
  it("shows the program behind each label, and no build for a platform that is not listed", async () => {
    const { reference, digest } = await pushImage(cluster, "reader/mislabelled:1", {
      platforms: ["amd64", "arm64=amd64"],
    });
    const reader = await readerWith();
    expect(await reader.resolve(reference)).toEqual({
      ok: true,
      value: { digest, platforms: [AMD64, ARM64], isIndex: true },
    });
    expect(await reader.inspect(`${reference}@${digest}`, ARM64, {})).toMatchObject({
      value: { build: { labelled: ARM64, chain: [{ path: "/app", format: "elf", architecture: "amd64" }] } },
    });
    expect(await reader.inspect(reference, { os: "linux", architecture: "arm" }, {})).toEqual({
      ok: true,
      value: { digest, platforms: [AMD64, ARM64], isIndex: true },
    });
  });

  it("follows a script to its shell in the base layer, and to the file that it names", async () => {
    const { reference } = await pushImage(cluster, "reader/script:1", {
      platforms: ["arm64"],
      entrypoint: ["/start"],
      files: { "/start": { content: "#!/bin/sh\nexec tool\n" }, "/bin/tool": { elf: "amd64" } },
    });
    expect(await (await readerWith()).inspect(reference, AMD64, { namedFile: "tool" })).toMatchObject({
      value: {
        build: {
          chain: [{ interpreter: "/bin/sh" }, { path: "/bin/sh", architecture: "arm64" }],
          namedChain: [{ path: "/bin/tool", architecture: "amd64" }],
        },
      },
    });
  });

  it("lists tags, and knows what it does not have", async () => {
    for (const tag of ["1", "2"]) await pushImage(cluster, `reader/tags:${tag}`, { platforms: ["amd64"] });
    const reader = await readerWith();
    const tags = await reader.listTags(`${cluster.registry}/reader/tags`);
    expect(tags.ok && tags.value.toSorted()).toEqual(["1", "2"]);
    expect(await reader.resolve(`${cluster.registry}/reader/tags:3`)).toMatchObject({ trouble: "NotFound" });
    expect(await reader.listTags(`${cluster.registry}/reader/absent`)).toMatchObject({ trouble: "NotFound" });
  });

  it("stands in for another registry as its mirror", async () => {
    const { digest } = await pushImage(cluster, "reader/mirrored/app:1", { platforms: ["amd64"] });
    const registriesConfig = await registriesFile({
      mirrors: { "*": { endpoint: [cluster.registry], rewrite: { "(.*)": "reader/mirrored/$1" } } },
    });
    const reader = await readerWith({ registriesConfig, disableDefaultEndpoint: true });
    expect(await reader.inspect("registry.test/app:1", AMD64, {})).toMatchObject({ value: { digest } });
    expect(await reader.resolve("registry.test/app:2")).toMatchObject({ trouble: "NotFound" });
  });
});

// These are here for the cluster's key pair, which is its own CA.
describe("TLS", () => {
  const { key, cert } = cluster.tls;
  const keyPair = { key: readFileSync(key), cert: readFileSync(cert) };
  const demandCertificate = { requestCert: true, ca: keyPair.cert };

  async function secureRegistry(options: ServerOptions = {}) {
    const registry = await FakeRegistry.start(createHttpsServer({ ...keyPair, ...options }));
    await registry.putImage("app:1");
    return registry;
  }

  it.each([
    ["an unknown CA", {}, undefined, false],
    ["ca_file", {}, { ca_file: cert }, true],
    ["insecure_skip_verify", {}, { insecure_skip_verify: true }, true],
    ["no client certificate", demandCertificate, { ca_file: cert }, false],
    ["a client certificate", demandCertificate, { ca_file: cert, cert_file: cert, key_file: key }, true],
  ])("with %s", async (_, server, tls, works) => {
    const { host } = await secureRegistry(server);
    const reader = await readerWith({ registriesConfig: await registriesFile({ configs: { [host]: { tls } } }) });
    expect(await reader.inspect(`${host}/app:1`, AMD64, {})).toMatchObject(
      works ? { ok: true } : { trouble: "Unreachable" },
    );
  });

  it("keeps the client certificate from the host that a redirect leads to", async () => {
    const [registry, storage] = [await secureRegistry(demandCertificate), await secureRegistry(demandCertificate)];
    registry.intercept = ({ url }, response) =>
      response.writeHead(307, { location: `https://${storage.host}${url.pathname}` }).end();
    const configs = { [registry.host]: { tls: { ca_file: cert, cert_file: cert, key_file: key } } };
    const reader = await readerWith({ registriesConfig: await registriesFile({ configs }) });
    expect(await reader.resolve(`${registry.host}/app:1`)).toMatchObject({ trouble: "Unreachable" });
    expect([storage.connections, storage.requests.length]).toEqual([1, 0]);
  });

  it.each([
    ["is verified", {}, { message: expect.stringContaining("failed TLS verification") }],
    ["is not verified for an insecure registry", { insecureRegistries: ["registry.test"] }, { ok: true }],
  ])("through a proxy %s", async (_, options, expected) => {
    const { host } = await secureRegistry();
    const targets = new Set<string | undefined>();
    const proxy = createServer().on("connect", ({ url }, socket) => {
      targets.add(url);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      pipeline(socket, connect(Number(host.split(":")[1]), "127.0.0.1"), socket, () => {});
    });
    const reader = await readerWith({ ...options, env: { HTTPS_PROXY: await listen(proxy) } });
    expect(await reader.inspect("registry.test/app:1", AMD64, {})).toMatchObject(expected);
    expect([...targets]).toEqual(["registry.test:443"]);
  });
});
