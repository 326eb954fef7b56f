import { expect, it } from "vitest";
import { loadRegistrySettings } from "../settings.ts";
import type { Credential } from "./credential.ts";
import { parseChallenge, tokenRequest } from "./token.ts";

const settings = await loadRegistrySettings({ env: {}, insecureRegistries: ["auth.test"] });
const order = { challenger: { url: new URL("https://registry.test/v2/"), fromLoopback: false }, scope: "s" };

it.each([
  ['Bearer realm="https://a/t",service="r",scope="repository:a:pull,push"', { scope: "repository:a:pull,push" }],
  ['Basic realm="x", bearer Realm=https://a/t, service = "say \\"hi\\""', { service: 'say "hi"' }],
])("reads the challenge %s", (header, expected) => {
  expect(parseChallenge(header)).toMatchObject({ scheme: "bearer", realm: "https://a/t", ...expected });
});

it.each([undefined, "Bearer", "Negotiate"])("cannot answer the challenge %j", (header) => {
  expect(parseChallenge(header)).toBeUndefined();
});

it.each<Credential>([
  { kind: "password", username: "ann", password: "x" },
  { kind: "identityToken", token: "x" },
])("sends no $kind from an HTTPS registry to a plain realm, even an insecure one", (credential) => {
  expect(() => tokenRequest({ ...order, realm: "http://auth.test/", credential }, settings)).toThrow("plain HTTP");
});

it("keeps a remote registry's realm away from loopback and from other schemes", () => {
  const request = (realm: string) => tokenRequest({ ...order, realm, credential: { kind: "anonymous" } }, settings);
  expect(request("https://auth.test/").allowLoopback).toBe(false);
  expect(() => request("file:///token")).toThrow("not an HTTP address");
});
