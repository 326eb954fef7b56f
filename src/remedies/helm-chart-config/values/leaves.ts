// Values as a flat list in which each leaf remembers where the user wrote it, so that none can go missing unseen.
import { isDeepStrictEqual } from "node:util";
import { Refused } from "../../../model/refused.ts";
import { keyName, type Value, type Values } from "./tree.ts";

export interface Leaf {
  origin: string[];
  path: string[];
  value: Value;
}

/** A pattern is a dotted key, in which `*` stands for any one name. It covers what lies below it. */
export function isUnder(path: string[], pattern: string): boolean {
  const keys = pattern.split(".");
  return keys.length <= path.length && keys.every((key, index) => key === "*" || key === path[index]);
}

export function isAt(path: string[], pattern: string): boolean {
  return isUnder(path, pattern) && path.length === pattern.split(".").length;
}

/** The keys that `to` names, with each `*` filled in from where `from` has it in the path. */
export function counterpart(path: string[], from: string, to: string): string[] {
  const names = from.split(".").flatMap((key, index) => (key === "*" ? path.slice(index, index + 1) : []));
  return to.split(".").map((key) => (key === "*" ? (names.shift() ?? key) : key));
}

/** Lists, empty maps and what the `whole` patterns name are leaves too. */
export function leavesOf(values: Values, whole: string[] = [], above: string[] = []): Leaf[] {
  return [...values].flatMap(([key, value]) => {
    const path = [...above, key];
    const opens = value instanceof Map && value.size > 0 && !whole.some((pattern) => isAt(path, pattern));
    return opens ? leavesOf(value, whole, path) : [{ origin: path, path, value }];
  });
}

function place(map: Values, [key = "", ...below]: string[], value: Value): boolean {
  const present = map.get(key);
  if (below.length > 0) {
    const inner = present === undefined ? new Map<string, Value>() : present;
    map.set(key, inner);
    return inner instanceof Map && place(inner, below, value);
  }
  if (present === undefined) {
    map.set(key, structuredClone(value));
    return true;
  }
  return isDeepStrictEqual(present, value) || (present instanceof Map && value instanceof Map && value.size === 0);
}

export function treeOf(leaves: Leaf[]): Values {
  const values: Values = new Map();
  for (const { origin, path, value } of leaves) {
    if (place(values, path, value)) continue;
    throw new Refused(
      "UntranslatableValues",
      `For the packaged chart, the key ${keyName(origin)} clashes with another key at ${keyName(path)}; keep one of them.`,
    );
  }
  return values;
}
