import { createHash, type Hash } from "node:crypto";

export interface ImageReference {
  /** Normalised: `docker.io` where the name has no host. */
  registry: string;
  /** Normalised: `library/nginx` for `nginx`. */
  repository: string;
  /** The part before the tag and digest, exactly as it was written. */
  name: string;
  /** Absent if not written, where a runtime would pull `latest`. */
  tag?: string;
  digest?: string;
}

export const DOCKER_HUB = "docker.io";

const MAX_REPOSITORY_LENGTH = 255;
const MAX_REFERENCE_LENGTH = 1024;
const HOST_LABEL = /^[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?$/;
const HOST_AND_PORT = /^(\[[0-9a-fA-F:]+\]|[^:[\]]+)(?::\d+)?$/;
const PATH_COMPONENT = /^[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;
const DIGEST = /^(?:sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128})$/;
const IMAGE_ID = /^[0-9a-f]{64}$/;

/** Reads a reference as a container runtime does. Undefined for text that a runtime would refuse. */
export function parseReference(text: string): ImageReference | undefined {
  if (text.length > MAX_REFERENCE_LENGTH || IMAGE_ID.test(text)) return undefined;
  const [tagged = "", digest, ...extra] = text.split("@");
  if (extra.length > 0 || (digest !== undefined && !isDigest(digest))) return undefined;

  const colon = tagged.lastIndexOf(":");
  const hasTag = colon > tagged.lastIndexOf("/");
  const name = hasTag ? tagged.slice(0, colon) : tagged;
  const tag = hasTag ? tagged.slice(colon + 1) : undefined;
  if (tag !== undefined && !isTag(tag)) return undefined;

  const { registry, repository } = splitName(name);
  if (!isRegistryHost(registry) || !isRepositoryPath(repository)) return undefined;
  return { registry, repository, name, ...(tag !== undefined && { tag }), ...(digest !== undefined && { digest }) };
}

export function formatReference({ name, tag, digest }: Pick<ImageReference, "name" | "tag" | "digest">): string {
  return `${name}${tag ? `:${tag}` : ""}${digest ? `@${digest}` : ""}`;
}

export function isTag(text: string): boolean {
  return TAG.test(text);
}

export function isDigest(text: string): boolean {
  return DIGEST.test(text);
}

export function isRepositoryPath(text: string): boolean {
  return text.length <= MAX_REPOSITORY_LENGTH && text.split("/").every((part) => PATH_COMPONENT.test(part));
}

/** A host name or address, with or without a port. */
export function isRegistryHost(text: string): boolean {
  const host = HOST_AND_PORT.exec(text)?.[1];
  if (host === undefined) return false;
  return host.startsWith("[") || host.split(".").every((label) => HOST_LABEL.test(label));
}

function splitName(name: string): Pick<ImageReference, "registry" | "repository"> {
  const slash = name.indexOf("/");
  const first = name.slice(0, Math.max(slash, 0));
  const namesHost = first === "localhost" || /[.:A-Z]/.test(first);
  const host = namesHost ? first.toLowerCase() : DOCKER_HUB;
  const path = namesHost ? name.slice(slash + 1) : name;
  const registry = host === "index.docker.io" ? DOCKER_HUB : host;
  const isOfficial = registry === DOCKER_HUB && !path.includes("/");
  return { registry, repository: isOfficial ? `library/${path}` : path };
}

export function digestOf(content: Buffer | string, algorithm = "sha256"): string {
  return `${algorithm}:${createHash(algorithm).update(content).digest("hex")}`;
}

/** A hash of the kind that a well-formed digest names. */
export function hashFor(digest: string): Hash {
  return createHash(digest.slice(0, digest.indexOf(":")));
}

export function matchesDigest(hash: Hash, digest: string): boolean {
  return digest.endsWith(`:${hash.digest("hex")}`);
}
