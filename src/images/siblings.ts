import type { Platform } from "../model/image.ts";
import { splitPlatformWord, wordsFor } from "./platform-words.ts";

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
