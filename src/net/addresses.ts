import { BlockList, isIP, type LookupFunction } from "node:net";
import { HttpError } from "./http.ts";

/** A connection to the unspecified address reaches this host too. */
const LOOPBACK = subnets(["127.0.0.0/8", "0.0.0.0/32", "::1/128", "::/128"]);

/** Anyone who can create a pod chooses the hosts that podmend asks, so it keeps away from these. */
const FORBIDDEN = subnets([
  "169.254.0.0/16",
  "fe80::/10",
  // 169.254.0.0/16 behind NAT64, and in the old IPv4-compatible form.
  "64:ff9b::a9fe:0/112",
  "::a9fe:0/112",
  // The metadata services of Alibaba, Azure, Oracle, AWS and Google that are not link-local.
  "100.100.100.200/32",
  "168.63.129.16/32",
  "192.0.0.192/32",
  "fd00:ec2::/64",
  "fd20:ce::254/128",
]);
const FORBIDDEN_NAMES = new Set(["metadata.google.internal", "metadata.goog"]);

/** Why podmend does not connect to this name or address, if it does not. */
export function refusalOf(host: string, allowLoopback: boolean): HttpError | undefined {
  const name = bareHost(host);
  if (FORBIDDEN_NAMES.has(name) || contains(FORBIDDEN, name)) {
    return new HttpError("AddressRefused", `podmend does not connect to ${name}, a link-local or metadata address`);
  }
  if (!allowLoopback && isLoopback(name)) {
    return new HttpError("AddressRefused", `podmend does not follow a remote registry to the loopback address ${name}`);
  }
  return undefined;
}

/** Checks the very addresses that the socket will use, so that a name cannot change between check and use. */
export function guardLookup(lookup: LookupFunction, allowLoopback: boolean): LookupFunction {
  return (hostname, options, callback) => {
    lookup(hostname, options, (error, found, family) => {
      if (error) return callback(error, found, family);
      const addresses = typeof found === "string" ? [found] : found.map(({ address }) => address);
      const refusal = addresses.map((address) => refusalOf(address, allowLoopback)).find(Boolean);
      callback(refusal ?? null, found, family);
    });
  };
}

/** Whether a name or address is loopback on its face, without asking DNS. */
export function isLoopback(host: string): boolean {
  const name = bareHost(host);
  return name === "localhost" || name.endsWith(".localhost") || contains(LOOPBACK, name);
}

/** Without brackets, zone or final dot. */
export function bareHost(host: string): string {
  return host.toLowerCase().replace(/^\[|%.*$|\]$|\.$/g, "");
}

/** False for a range that is not in CIDR notation. */
export function inSubnet(address: string, cidr: string): boolean {
  try {
    return contains(subnets([cidr]), address);
  } catch {
    return false;
  }
}

function subnets(cidrs: string[]): BlockList {
  const list = new BlockList();
  for (const cidr of cidrs) {
    const [network = "", prefix = ""] = cidr.split("/");
    list.addSubnet(network, Number.parseInt(prefix, 10), familyOf(network));
  }
  return list;
}

/** A BlockList matches IPv4-mapped addresses against its IPv4 ranges. */
function contains(list: BlockList, address: string): boolean {
  return isIP(address) !== 0 && list.check(address, familyOf(address));
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}
