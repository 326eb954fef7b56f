import type { Platform } from "../model/image.ts";
import { wordsFor } from "./platform-words.ts";
import { compareVersions, type Drift, driftBetween, type Tag } from "./tags.ts";

export type AllowedDrift = "None" | Exclude<Drift, "Major">;

/** So that hundreds of rebuilds of one version leave room for the next. */
const MAX_REBUILDS_OF_A_VERSION = 3;

/** Other builds of the current version: platform tags, then rebuilds from the last one down. */
export function sameVersionTags(current: Tag, tags: Tag[], platforms: Platform[]): Tag[] {
  const builds = tags.filter((tag) => tag.isRelease && tag.stem === current.stem && !isEarlierBuild(tag, current));
  return rankBuilds(builds, platforms, current.rebuild?.number);
}

/** Newer versions within the drift, the nearest first. */
export function newerTags(current: Tag, tags: Tag[], platforms: Platform[], allowed: AllowedDrift): Tag[] {
  return otherVersions(current, tags, platforms).filter(
    (tag) => compareTags(tag, current) > 0 && isWithinDrift(current, tag, allowed),
  );
}

/** Releases of the same shape and flavour, the oldest first. */
export function otherVersions(current: Tag, tags: Tag[], platforms: Platform[]): Tag[] {
  const byStem = new Map<string, Tag[]>();
  for (const tag of tags) {
    if (!tag.isRelease || !tag.version || tag.version.shape !== current.version?.shape) continue;
    const builds = byStem.get(tag.stem) ?? [];
    builds.push(tag);
    byStem.set(tag.stem, builds);
  }
  byStem.delete(current.stem);
  return [...byStem.keys()]
    .toSorted()
    .flatMap((stem) => rankBuilds(byStem.get(stem) ?? [], platforms))
    .toSorted(compareTags);
}

export function isWithinDrift(current: Tag, tag: Tag, allowed: AllowedDrift): boolean {
  if (allowed === "None" || !current.version || !tag.version) return false;
  const drift = driftBetween(current.version, tag.version);
  return drift === "Patch" || drift === allowed;
}

/** By version alone. */
export function compareTags(a: Tag, b: Tag): number {
  return a.version && b.version ? compareVersions(a.version, b.version) : 0;
}

/** Rebuilds under different words have no order, so either may lack the other's fix. */
function isEarlierBuild({ rebuild }: Tag, current: Tag): boolean {
  if (!current.rebuild) return false;
  return rebuild?.word !== current.rebuild.word || rebuild.number < current.rebuild.number;
}

function rankBuilds(builds: Tag[], platforms: Platform[], currentRebuild?: number): Tag[] {
  const words = [undefined, ...wordsFor(platforms)];
  const ranked = builds
    .filter((tag) => words.includes(tag.platformWord))
    .toSorted(
      (a, b) =>
        (b.rebuild?.number ?? 0) - (a.rebuild?.number ?? 0) ||
        words.indexOf(a.platformWord) - words.indexOf(b.platformWord) ||
        (a.text < b.text ? -1 : 1),
    );
  const isRebuild = (tag: Tag): boolean => tag.rebuild?.number !== currentRebuild;
  return [...ranked.filter((tag) => !isRebuild(tag)), ...ranked.filter(isRebuild).slice(0, MAX_REBUILDS_OF_A_VERSION)];
}
