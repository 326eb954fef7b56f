import { isLoopback } from "../../net/addresses.ts";
import { DOCKER_HUB } from "../reference.ts";

const DOCKER_HUB_API = "registry-1.docker.io";
const DOCKER_HUB_NAMES = new Set([DOCKER_HUB, DOCKER_HUB_API, "index.docker.io"]);

/** The one name under which a host's settings are kept. */
export function canonicalHost(host: string): string {
  const name = host.toLowerCase().replace(/:443$/, "");
  return DOCKER_HUB_NAMES.has(name) ? DOCKER_HUB : name;
}

/** The host in a key such as `https://index.docker.io/v1/`. */
export function hostOfKey(key: string): string {
  return canonicalHost(key.replace(/^https?:\/\//, "").replace(/\/.*/, ""));
}

/**
 * The root of the API at a host or a mirror's URL, as k3s reads it: a path replaces `/v2`, and with no scheme only
 * loopback on an unusual port is plain HTTP. Undefined for anything else than such a URL.
 */
export function parseApiRoot(text: string): URL | undefined {
  const hasScheme = text.includes("://");
  const written = hasScheme ? text : `https://${text}`;
  if (!/^https?:/i.test(written) || !URL.canParse(written)) return undefined;
  const url = new URL(written);
  if (url.username || url.password || url.search || url.hash) return undefined;
  if (!hasScheme && url.port && isLoopback(url.hostname)) url.protocol = "http:";
  if (url.host === DOCKER_HUB) url.host = DOCKER_HUB_API;
  url.pathname = url.pathname.replace(/\/+$/, "") || "/v2";
  return url;
}
