// The shape of what podmend knows about a chart that k3s packages. Keys are dotted, and `*` stands for any one name.
import type { JsonObject } from "../../model/objects.ts";
import type { Value } from "./values/tree.ts";

/** A key and all below it have another place. It is applied in either direction. */
export interface KeyMove {
  old: string;
  new: string;
  /** Moves just the key itself, and only with such a value. */
  only?: (value: Value) => boolean;
  /** Keys that the new form needs besides. */
  adds?: Record<string, Value>;
  /** For a value whose own form has changed. Each gives undefined for one that has no counterpart. */
  converts?: Record<"forward" | "backward", (value: Value) => Value | undefined>;
  /** Earlier versions take the new form too. */
  forwardOnly?: boolean;
}

export interface KeyChange {
  since: string;
  moves: KeyMove[];
  /** Not read from this version on. What the moves leave here cannot be translated. */
  removed?: string[];
  /** Not read before this version. What the moves leave here cannot be translated. */
  introduced?: string[];
  /** New keys, each with the value that earlier versions act on without being told. */
  impliedBefore?: Record<string, Value>;
}

export interface PackagedChart {
  /** Of the HelmChart and its tarball, and the word that `--disable` takes. */
  name: string;
  crdChart: string;
  namespace: string;
  /** The versions whose changes are listed here. */
  known: VersionRange;
  /** What k3s's own manifest sets, in the keys of any version. */
  baselines: (VersionRange & { values: JsonObject })[];
  /** The key that k3s sets from `--system-default-registry`. */
  registryKey: string;
  /** The key of the image's tag, and the tag that k3s runs with a tarball of this version. */
  tag: { key: string; of(tarballVersion: string, appVersion?: string): string | undefined };
  /** Left out of the move. */
  droppedKeys: (VersionRange & { key: string })[];
  unsupportedKeys: (VersionRange & { key: string })[];
  /** Oldest first. */
  changes: KeyChange[];
  /** `mattersWith` is the top-level key under which values may rely on the default. */
  changedDefaults: { since: string; key: string; before: Value; after: Value; mattersWith: string }[];
  /** With any of these keys set, by default too, the chart makes custom resources. */
  objectKeys: string[];
  /** The API groups of its custom resources, and the versions that have them. */
  groups: (VersionRange & { group: string })[];
}

/** From `since`, and up to but not including `before`. */
export interface VersionRange {
  since?: string;
  before?: string;
}

export function isAtLeast(version: string, floor: string): boolean {
  const parts = version.split(".").map(Number);
  const differences = floor.split(".").map((part, index) => (parts[index] ?? 0) - Number(part));
  return (differences.find((difference) => difference !== 0) ?? 0) >= 0;
}

export function isWithin(version: string, { since, before }: VersionRange): boolean {
  return (!since || isAtLeast(version, since)) && !(before && isAtLeast(version, before));
}

/** Upstream's version, which k3s puts after `+up`. Undefined for a range, and for anything else. */
export function exactVersion(text = ""): string | undefined {
  const [, own, upstream] = /^v?(\d+\.\d+\.\d+)(?:\+up(\d+\.\d+\.\d+))?$/.exec(text) ?? [];
  return upstream ?? own;
}
