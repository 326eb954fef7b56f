import type { Platform } from "../model/image.ts";

/** How publishers write an architecture into a tag or a name, the most common first. */
const SPELLINGS = new Map([
  ["amd64", ["amd64", "x86_64", "x86-64", "x64"]],
  ["arm64", ["arm64", "aarch64", "arm64v8", "arm64-v8", "armv8"]],
  [
    "arm",
    ["arm", "armhf", "armv7", "arm32v7", "armv6", "arm32v6", "armv7l", "arm-v7", "arm-v6", "arm32", "armel", "arm32v5"],
  ],
  ["386", ["386", "i386"]],
  ["ppc64le", ["ppc64le"]],
  ["s390x", ["s390x"]],
  ["riscv64", ["riscv64"]],
]);
const MULTI_PLATFORM = ["multiarch", "multi-arch"];

const ALL_WORDS = [...[...SPELLINGS.values()].flat(), ...MULTI_PLATFORM].toSorted((a, b) => b.length - a.length);
// A dot does not start a word, or 1.2.386 would name a platform.
const WORD = new RegExp(`(^|[-_])(?:linux[-_])?(${ALL_WORDS.join("|")})(?:$|([-_.]))`);

/** `arm32v7-1.2` and `1.2-linux-arm64` both give the rest `1.2`. */
export function splitPlatformWord(text: string): { rest: string; word?: string } {
  const match = WORD.exec(text);
  if (!match) return { rest: text };
  const [whole, before, word, after = ""] = match;
  return { rest: text.slice(0, match.index) + (before ? after : "") + text.slice(match.index + whole.length), word };
}

/** The words that an image for all of these platforms might carry, best first. */
export function wordsFor(platforms: Platform[]): string[] {
  const [only, ...others] = new Set(platforms.map(({ architecture }) => architecture));
  if (only === undefined || others.length > 0) return MULTI_PLATFORM;
  return [...MULTI_PLATFORM, ...(SPELLINGS.get(only) ?? [])];
}
