import { DOCKER_HUB, formatReference, type ImageReference, parseReference } from "../registry/reference.ts";

export interface Mapping {
  from: string;
  to: string;
}

/** What each matching mapping makes of the image, in the policy's order. A target may be no valid reference. */
export function mappedImages(image: ImageReference, mappings: Mapping[]): string[] {
  const targets = mappings.flatMap(({ from, to }) => {
    const matched = from.endsWith("*")
      ? afterPrefix(image, from.slice(0, -1))
      : matchesWhole(image, from)
        ? ""
        : undefined;
    if (matched === undefined) return [];
    return [keepingTag(to.endsWith("*") ? to.slice(0, -1) + matched : to, image)];
  });
  return [...new Set(targets)];
}

export function sameRepository(a: ImageReference, b: ImageReference): boolean {
  return a.registry === b.registry && a.repository === b.repository;
}

function matchesWhole(image: ImageReference, text: string): boolean {
  const from = parseReference(text);
  if (!from || !sameRepository(from, image)) return false;
  const tag = image.tag ?? (image.digest ? undefined : "latest");
  return (from.tag === undefined || from.tag === tag) && (from.digest === undefined || from.digest === image.digest);
}

/** The digest is left out, since it names the content that has to go. */
function afterPrefix(image: ImageReference, prefix: string): string | undefined {
  return spellings(image)
    .map((name) => formatReference({ name, tag: image.tag }))
    .find((spelling) => spelling.startsWith(prefix))
    ?.slice(prefix.length);
}

function spellings({ name, registry, repository }: ImageReference): string[] {
  const full = [name, `${registry}/${repository}`];
  if (registry !== DOCKER_HUB) return full;
  const short = repository.replace(/^library\//, "");
  return [...full, `${registry}/${short}`, repository, short];
}

function keepingTag(text: string, { tag, digest }: ImageReference): string {
  const target = parseReference(text);
  if (!target || target.tag !== undefined || target.digest !== undefined) return text;
  // With no tag to keep, the digest is all that tells the version. Dropping it would mean `latest`.
  return formatReference(tag === undefined ? { name: target.name, digest } : { name: target.name, tag });
}
