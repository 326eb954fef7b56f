import { splitPlatformWord } from "./platform-words.ts";

export interface Tag {
  text: string;
  /** The tag without its platform and rebuild words. Tags with one stem are the same version. */
  stem: string;
  platformWord?: string;
  rebuild?: { word: string; number: number };
  version?: Version;
  /** False for `latest`, pre-releases and debug builds. */
  isRelease: boolean;
}

export interface Version {
  parts: number[];
  /** All but the numbers: the `v`, how many parts there are, and the flavour. */
  shape: string;
  isDate: boolean;
}

/** `Major` is also any step that the numbers say nothing about. */
export type Drift = "Patch" | "Minor" | "Major";

const REBUILD = /-(bug|fix|hotfix|patch|r)\.?(\d{1,9})(?=$|-)/;
const VERSION = /^(v?)(\d{1,15}(?:\.\d{1,15})*)([-_].*)?$/;
const NOT_A_RELEASE =
  /(?:^|[^a-z])(?:latest|rc|alpha|beta|pre|preview|dev|devel|snapshot|nightly|canary|edge|unstable|main|master|debug|dbg)(?:$|[^a-z])/i;

export function parseTag(text: string): Tag {
  const { rest, word: platformWord } = splitPlatformWord(text);
  const [, word, number] = REBUILD.exec(rest) ?? [];
  const stem = rest.replace(REBUILD, "");
  return {
    text,
    stem,
    platformWord,
    rebuild: word === undefined ? undefined : { word, number: Number(number) },
    version: parseVersion(stem),
    // A tag that is only a platform word, such as `arm64`, is that platform's `latest`.
    isRelease: stem !== "" && !NOT_A_RELEASE.test(stem),
  };
}

function parseVersion(stem: string): Version | undefined {
  const [, prefix, numbers, flavour = ""] = VERSION.exec(stem) ?? [];
  if (numbers === undefined) return undefined;
  const written = numbers.split(".");
  const parts = written.map(Number);
  const startsWithYear = (parts[0] ?? 0) >= 1000;
  return {
    parts,
    shape: `${prefix}${parts.length}${flavour}`,
    isDate: startsWithYear || written.some((part) => /^0\d/.test(part) || part.length >= 6),
  };
}

/** Negative when `a` is older. Both have the same shape. */
export function compareVersions(a: Version, b: Version): number {
  return a.parts.map((part, index) => part - (b.parts[index] ?? 0)).find((difference) => difference !== 0) ?? 0;
}

/** Below 1.0 each position promises one step less, so 0.5 to 0.6 is a major step and 0.0.3 to 0.0.4 a minor one. */
export function driftBetween(from: Version, to: Version): Drift {
  const position = from.parts.findIndex((part, index) => part !== to.parts[index]);
  const [major, minor] = from.parts;
  if (from.isDate || to.isDate || position === 0) return "Major";
  if (position === 1) return major === 0 ? "Major" : "Minor";
  return major === 0 && minor === 0 ? "Minor" : "Patch";
}
