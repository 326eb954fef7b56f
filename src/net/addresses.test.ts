import type { LookupFunction } from "node:net";
import { expect, it } from "vitest";
import { guardLookup, refusalOf } from "./addresses.ts";

const hostOf = (written: string) => new URL(`http://${written}`).hostname;

it.each([
  "169.254.169.254",
  "169.254.0.1",
  "0xa9fea9fe",
  "2852039166",
  "[::ffff:169.254.169.254]",
  "[64:ff9b::169.254.169.254]",
  "[fe80::1]",
  "[fd00:ec2::254]",
  "100.100.100.200",
  "168.63.129.16",
  "Metadata.Google.Internal.",
])("always refuses %s", (written) => {
  expect(refusalOf(hostOf(written), true)?.message).toContain("link-local or metadata");
});

it.each(["localhost", "a.localhost.", "127.1", "127.9.9.9", "0", "[::]", "[::1]", "[::ffff:127.0.0.1]"])(
  "takes %s for loopback",
  (written) => {
    expect(refusalOf(hostOf(written), true)).toBeUndefined();
    expect(refusalOf(hostOf(written), false)?.message).toContain("loopback");
  },
);

it.each(["quay.io", "localhost.test", "10.0.0.1", "169.255.0.1", "[fd12::1]"])("allows %s", (written) => {
  expect(refusalOf(hostOf(written), false)).toBeUndefined();
});

it.each([
  [["192.0.2.1"], false],
  [["192.0.2.1", "169.254.169.254"], true],
  [["fe80::1%eth0"], true],
  [["127.0.0.1"], true],
])("a name that resolves to %j is refused: %s", async (addresses, refused) => {
  const all = addresses.map((address) => ({ address, family: address.includes(":") ? 6 : 4 }));
  for (const found of [all, addresses.at(-1) ?? ""]) {
    const lookup: LookupFunction = (_name, _options, callback) => callback(null, found);
    const error = await new Promise((resolve) => guardLookup(lookup, false)("registry.test", {}, resolve));
    expect(error !== null).toBe(refused);
  }
});
