// Rewrites values for one version of a chart. They may have been written for an older version or for a newer one.
import { isDeepStrictEqual } from "node:util";
import { Refused } from "../../../model/refused.ts";
import type { KeyChange, KeyMove, PackagedChart } from "../packaged-chart.ts";
import { isAtLeast, isWithin } from "../versions.ts";
import { counterpart, isAt, isUnder, type Leaf, leavesOf, treeOf } from "./leaves.ts";
import { keyName, merged, nested, valueAt, type Values } from "./tree.ts";

export interface Translation {
  values: Values;
  translated: { from: string; to: string }[];
  dropped: string[];
}

type Direction = "forward" | "backward";

function untranslatable({ origin }: Leaf): Refused {
  return new Refused("UntranslatableValues", `The packaged chart has no counterpart for the key ${keyName(origin)}.`);
}

function saysNothing({ value }: Leaf): boolean {
  return value === null || (value instanceof Map && value.size === 0);
}

/** What the leaf becomes: itself, nothing, or one or more leaves elsewhere. */
function moved(leaf: Leaf, move: KeyMove, direction: Direction): Leaf[] {
  const [from, to] = direction === "forward" ? [move.old, move.new] : [move.new, move.old];
  if (!isUnder(leaf.path, from) || (move.forwardOnly && direction === "backward")) return [leaf];
  if (move.only && !(isAt(leaf.path, from) && move.only(leaf.value))) return [leaf];
  const path = [...counterpart(leaf.path, from, to), ...leaf.path.slice(from.split(".").length)];
  const value = move.converts ? move.converts[direction](leaf.value) : leaf.value;
  if (value === undefined) throw untranslatable(leaf);
  const result = { ...leaf, path, value };
  const added = direction === "forward" ? Object.entries(move.adds ?? {}) : [];
  return [result, ...added.map(([key, fixed]) => ({ ...leaf, path: counterpart(leaf.path, from, key), value: fixed }))];
}

/** Leaves that the version does not read are dropped if they say nothing, and refused otherwise. */
function withoutUnread(leaves: Leaf[], patterns: string[]): Leaf[] {
  const isUnread = ({ path }: Leaf): boolean => patterns.some((pattern) => isUnder(path, pattern));
  const lost = leaves.find((leaf) => isUnread(leaf) && !saysNothing(leaf));
  if (lost) throw untranslatable(lost);
  return leaves.filter((leaf) => !isUnread(leaf));
}

function applied(leaves: Leaf[], change: KeyChange, direction: Direction): Leaf[] {
  const moves = direction === "forward" ? change.moves : change.moves.toReversed();
  const result = moves.reduce((rest, move) => rest.flatMap((leaf) => moved(leaf, move, direction)), leaves);
  if (direction === "forward") return withoutUnread(result, change.removed ?? []);
  const implied = Object.entries(change.impliedBefore ?? {});
  const isImplied = ({ path, value }: Leaf): boolean => implied.some(([key, was]) => isAt(path, key) && value === was);
  return withoutUnread(
    result.filter((leaf) => !isImplied(leaf)),
    change.introduced ?? [],
  );
}

function translateLeaves(leaves: Leaf[], { changes }: PackagedChart, version: string): Leaf[] {
  const later = changes.filter(({ since }) => !isAtLeast(version, since)).toReversed();
  const made = changes.filter(({ since }) => isAtLeast(version, since));
  const notTooNew = later.reduce((rest, change) => applied(rest, change, "backward"), leaves);
  return made.reduce((rest, change) => applied(rest, change, "forward"), notTooNew);
}

/** For podmend's own values, of which nothing is dropped. */
export function inLayoutOf(values: Values, chart: PackagedChart, version: string): Values {
  return treeOf(translateLeaves(leavesOf(values), chart, version));
}

export function translate(values: Values, chart: PackagedChart, version: string): Translation {
  const whole = chart.changes.flatMap(({ moves }) => moves).flatMap((move) => (move.converts ? [move.new] : []));
  const before = leavesOf(values, whole);
  const [dropped = [], unsupported = []] = [chart.droppedKeys, chart.unsupportedKeys].map((keys) =>
    keys.filter((range) => isWithin(version, range)).map(({ key }) => key),
  );
  const kept = before.filter(({ path }) => !dropped.some((pattern) => isUnder(path, pattern)));
  const after = withoutUnread(translateLeaves(kept, chart, version), unsupported);
  const given = new Map(before.map(({ origin, value }) => [origin, value]));
  const survivors = new Set(after.map(({ origin }) => origin));
  return {
    values: treeOf(after),
    translated: after
      .filter(({ origin, path, value }) => !isDeepStrictEqual([path, value], [origin, given.get(origin)]))
      .map(({ origin, path }) => ({ from: keyName(origin), to: keyName(path) })),
    dropped: before.filter(({ origin }) => !survivors.has(origin)).map(({ origin }) => keyName(origin)),
  };
}

/** The defaults of the version that the values were written for, where they differ and the values may rely on them. */
export function formerDefaults(values: Values, chart: PackagedChart, writtenFor: string, version: string): Values {
  const layers = chart.changedDefaults
    .filter(({ since }) => isAtLeast(writtenFor, since) !== isAtLeast(version, since))
    .filter(({ key, mattersWith }) => values.has(mattersWith) && valueAt(values, key.split(".")) === undefined)
    .map(({ since, key, before, after }) => nested(key.split("."), isAtLeast(writtenFor, since) ? after : before));
  return merged(...layers);
}
