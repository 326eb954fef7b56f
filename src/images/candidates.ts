import type { Platform } from "../model/image.ts";
import { Refused } from "../model/refused.ts";
import { formatReference, type ImageReference, parseReference } from "../registry/reference.ts";
import { mappedImages } from "./mappings.ts";
import type { Candidate, Search, SearchScope } from "./search.ts";
import {
  type AllowedDrift,
  compareTags,
  newerTags,
  parseTag,
  sameVersionTags,
  splitPlatformWord,
  type Tag,
  wordsFor,
} from "./tags.ts";

/** A proved candidate. `image` is what goes into the pod's spec. */
export interface Replacement {
  image: string;
  digest: string;
}

/** Mappings, then the current version: under its own tag, under another, and in a sibling repository. */
export async function* sameVersionReplacements(search: Search): AsyncGenerator<Replacement> {
  const { image, required } = search.scope;
  yield* mapped(search);
  yield* movedTag(search);

  const current = currentTag(search.scope);
  if (!current?.isRelease) return;
  for (const repository of repositoriesFor(search.scope)) {
    for (const { text } of sameVersionTags(current, await search.tagsOf(repository), required)) {
      if (repository.name === image.name && text === image.tag) continue;
      yield* withinBudget(search, { image: { ...repository, tag: text }, origin: "sameVersion" });
    }
  }
}

/** The nearest version first, and for one version the image's own repository before its siblings. */
export async function* newerReplacements(search: Search): AsyncGenerator<Replacement> {
  const { scope } = search;
  const current = currentTag(scope);
  if (!current?.isRelease) return;
  const newer: { repository: ImageReference; tag: Tag }[][] = [];
  for (const repository of repositoriesFor(scope)) {
    const tags = newerTags(current, await search.tagsOf(repository), scope.required, allowedDrift(scope));
    newer.push(tags.map((tag) => ({ repository, tag })));
  }
  for (const { repository, tag } of newer.flat().toSorted((a, b) => compareTags(a.tag, b.tag))) {
    yield* withinBudget(search, { image: { ...repository, tag: tag.text }, origin: "otherVersion" });
  }
}

/** The best one, where no plan is made of it and so none can be banned. */
export async function firstReplacement(search: Search): Promise<Replacement | undefined> {
  for (const replacements of [sameVersionReplacements, newerReplacements]) {
    for await (const replacement of replacements(search)) return replacement;
  }
  return undefined;
}

/** Undefined for a bare digest, which tells no version. */
export function currentTag({ image: { tag, digest } }: SearchScope): Tag | undefined {
  return tag === undefined && digest !== undefined ? undefined : parseTag(tag ?? "latest");
}

/** The image's own, then its siblings. */
export function repositoriesFor({ image, required }: SearchScope): ImageReference[] {
  return [image.name, ...siblingNames(image.name, required)].flatMap((name) => parseReference(name) ?? []);
}

/** A minor version may migrate stored data, which a revert would not take back. */
export function allowedDrift({ rules: { versionDrift }, hasPersistentVolumes }: SearchScope): AllowedDrift {
  return versionDrift === "Minor" && hasPersistentVolumes ? "Patch" : versionDrift;
}

async function* mapped(search: Search): AsyncGenerator<Replacement> {
  const { image, rules } = search.scope;
  for (const text of mappedImages(image, rules.mappings)) {
    const target = parseReference(text);
    if (target) yield* ifAccepted(search, { image: target, origin: "mapping" });
    else search.notes.add(`A mapping gives ${text}, which is not an image reference.`);
  }
}

/** The publisher may have pushed a good build over the one that the node holds. */
async function* movedTag(search: Search): AsyncGenerator<Replacement> {
  const { image, container, failed } = search.scope;
  const tag = currentTag(search.scope)?.text;
  if (tag === undefined || (!failed && image.digest === undefined)) return;
  const candidate: Candidate = { image: { ...image, tag, digest: undefined }, origin: "movedTag" };
  const digest = await search.accept(candidate);
  if (digest === undefined || digest === image.digest) return;

  const pinned = formatReference({ ...candidate.image, digest });
  const news = `${formatReference(candidate.image)} now points to a build that would work`;
  if (container.imagePullPolicy === "Always" && image.digest === undefined) {
    const advice = `${news}, and the node pulls it at the container's next restart. Delete the pod to have that now.`;
    throw new Refused({ reason: "StaleImage", advice });
  }
  if (tag === "latest") {
    const advice = `${news}, but podmend never moves a workload to a newer latest. Set the image to ${pinned}, or to a version.`;
    throw new Refused({ reason: "StaleImage", advice });
  }
  yield { image: pinned, digest };
}

async function* withinBudget(search: Search, candidate: Candidate): AsyncGenerator<Replacement> {
  const { name } = candidate.image;
  if (search.scope.images.hasRoomForCandidate(name)) yield* ifAccepted(search, candidate);
  else search.notes.add(`Only the nearest tags of ${name} were checked.`);
}

async function* ifAccepted(search: Search, candidate: Candidate): AsyncGenerator<Replacement> {
  const digest = await search.accept(candidate);
  if (digest === undefined) return;
  const staysPinned = search.scope.image.digest !== undefined;
  yield { image: formatReference(staysPinned ? { ...candidate.image, digest } : candidate.image), digest };
}

/** Tried as additions to a name. */
const COMMON_BASES = ["alpine", "debian", "ubuntu", "distroless"];
const BASE_SUFFIX = new RegExp(
  `-(?:${[...COMMON_BASES, "slim", "musl", "busybox", "scratch", "ubi[89]?"].join("|")})$`,
);
/** Each guess costs a request, so the rarer spellings are left to mappings. */
const MAX_PLATFORM_GUESSES = 6;

/**
 * Names beside this one that differ only by a platform or base-system word, best first. Only the last part of the
 * path changes, so the registry, the owner and the user's spelling of both stay.
 */
export function siblingNames(name: string, platforms: Platform[]): string[] {
  const owner = name.slice(0, name.lastIndexOf("/") + 1);
  const own = name.slice(owner.length);
  const { rest: anyPlatform, word } = splitPlatformWord(own);
  const plain = anyPlatform.replace(BASE_SUFFIX, "");
  if (plain === "") return [];

  const words = wordsFor(platforms).slice(0, MAX_PLATFORM_GUESSES);
  const siblings = new Set([
    anyPlatform,
    ...words.map((other) => (word ? own.replace(word, other) : `${own}-${other}`)),
    plain,
    ...COMMON_BASES.map((base) => `${plain}-${base}`),
  ]);
  siblings.delete(own);
  return [...siblings].map((sibling) => owner + sibling);
}
