import { join } from "node:path";
import { assert, describe, expect, it } from "vitest";
import { parseReference } from "./reference.ts";
import { folderOf, registriesFile } from "./registry.fixture.ts";
import { allowsPlainHttp, endpointsFor, loadRegistrySettings, tlsFor, urlAt } from "./settings.ts";

const REGISTRIES = `
mirrors:
  docker.io:
    endpoint: ["https://hub.test/v2/proxy/", "localhost:5000"]
    rewrite: {"^library/(.*)": "official/$1"}
  own.test:
    endpoint: [https://own.test]
    rewrite: {"^": "moved/"}
  embedded.test:
  "*":
    endpoint: [http://all.test]
configs:
  registry-1.docker.io:
    auth: {username: ann, password: 0123}
    tls:
  "*":
    tls: {insecure_skip_verify: yes}
`;

async function load(yaml: string, disableDefaultEndpoint = false) {
  return loadRegistrySettings({ registriesConfig: await registriesFile(yaml), disableDefaultEndpoint, env: {} });
}

describe("registries.yaml", () => {
  const hubMirrors = [
    "https://hub.test/v2/proxy/official/nginx/x?ns=docker.io",
    "http://localhost:5000/v2/official/nginx/x?ns=docker.io",
  ];

  it.each([
    ["nginx", REGISTRIES, false, [...hubMirrors, "https://registry-1.docker.io/v2/library/nginx/x"]],
    ["nginx", REGISTRIES, true, hubMirrors],
    ["own.test/a", REGISTRIES, false, ["https://own.test/v2/moved/a/x"]],
    ["embedded.test/a", REGISTRIES, true, ["http://all.test/v2/a/x?ns=embedded.test"]],
    ["quay.io/a", "", true, ["https://quay.io/v2/a/x"]],
  ])("case %#: says where to read %s", async (image, yaml, disableDefault, urls) => {
    const reference = parseReference(image);
    assert(reference);
    const endpoints = endpointsFor(reference, await load(yaml, disableDefault));
    expect(endpoints.map((endpoint) => urlAt(endpoint, "x").href)).toEqual(urls);
  });

  it("gives credentials as written, and TLS settings for every host", async () => {
    const settings = await load(REGISTRIES);
    expect(settings.credentials.get("docker.io")).toEqual({ kind: "password", username: "ann", password: "0123" });
    expect(tlsFor(settings, "any.test")?.verify).toBe(false);
  });

  it.each([
    ["mirrors: [a]", "mirrors: "],
    ["mirrors: {a.test: {endpoint: x}}", 'mirrors["a.test"].endpoint: '],
    ["mirrors: {a: {endpoint: ['https://ann:hunter2@b']}}", "mirrors.a.endpoint[0]: "],
    ["mirrors: {a: {endpoint: ['ftp://b']}}", "mirrors.a.endpoint[0]: "],
    ["mirrors: {a: {endpoint: [b], rewrite: {'(': x}}}", 'mirrors.a.rewrite["("]: '],
    ["configs: {a: {auth: {auth: hunter2}}}", "configs.a.auth.auth: "],
    ["configs: {a: {tls: {insecure_skip_verify: maybe}}}", "configs.a.tls.insecure_skip_verify: must be true or"],
    ["configs: {a: {tls: {ca_file: absent.pem}}}", "configs.a.tls.ca_file: cannot read"],
    ["configs: {a: {tls: {ca_file: registries.yaml}}}", "configs.a.tls.ca_file: holds no PEM"],
    ["configs: {a: {tls: {cert_file: a.pem}}}", "configs.a.tls: cert_file and key_file must"],
    ["configs: {a: {tls: {cert_file: registries.yaml, key_file: registries.yaml}}}", "configs.a.tls: cert_file and"],
    ["configs:\n  password: hunter2: [", "line 2 is not valid YAML"],
  ])("names the place of the error in %j", async (yaml, place) => {
    const message = await load(yaml).catch(String);
    expect(message).toContain(`registries.yaml: ${place}`);
    expect(message).not.toContain("hunter2");
  });

  it("must exist", async () => {
    const registriesConfig = join(await folderOf({}), "absent.yaml");
    await expect(loadRegistrySettings({ registriesConfig, env: {} })).rejects.toThrow("absent.yaml: cannot read");
  });
});

describe("plain HTTP", () => {
  it.each([
    ["localhost:5000", true],
    ["all.test", true],
    ["lab.test:5000", true],
    ["lab.test", false],
    ["hub.test", false],
  ])("to %s: %s", async (host, allowed) => {
    const options = { registriesConfig: await registriesFile(REGISTRIES), insecureRegistries: ["lab.test:5000"] };
    expect(allowsPlainHttp(await loadRegistrySettings({ ...options, env: {} }), new URL(`http://${host}`))).toBe(
      allowed,
    );
  });

  it("takes hosts, not URLs", async () => {
    await expect(loadRegistrySettings({ insecureRegistries: ["http://a"], env: {} })).rejects.toThrow("HOST:PORT");
  });
});

describe("Docker's config.json", () => {
  it("is found only through the given environment", async () => {
    const folder = await folderOf({});
    const fileFor = async (env: NodeJS.ProcessEnv) => (await loadRegistrySettings({ env })).dockerConfig?.file;
    expect(await fileFor({})).toBeUndefined();
    expect(await fileFor({ HOME: folder })).toBe(join(folder, ".docker/config.json"));
    expect(await fileFor({ HOME: folder, DOCKER_CONFIG: folder })).toBe(join(folder, "config.json"));
  });

  it.each([
    ["{", "config.json: is not a JSON object"],
    ['{"credsStore": "../x"}', "config.json: credsStore: must be the name"],
  ])("is refused when it is %s", async (json, message) => {
    const env = { DOCKER_CONFIG: await folderOf({ "config.json": json }) };
    await expect(loadRegistrySettings({ env })).rejects.toThrow(message);
  });
});
