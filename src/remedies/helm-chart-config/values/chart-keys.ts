// Which keys a chart takes, by its own values.yaml and templates. k3s strips the schema, so Helm would not say.
import type { ChartFiles } from "../../../helm/chart-archive.ts";
import { Refused } from "../../../model/refused.ts";
import { keyName, type Leaf, leavesOf, merged, type Value, valueAt, type Values } from "./tree.ts";
import { parseValues } from "./yaml.ts";

export interface ChartKeys {
  defaults: Values;
  /** The names that follow `.Values.` in the templates. */
  topLevel: Set<string>;
  /** Those that follow any dot. values.yaml leaves many keys to its comments, and variables hide their parents. */
  mentioned: Set<string>;
  /** The maps whose entries the user names, as with `range $name, $port := .Values.ports`. */
  collections: Set<string>;
  /** The last names of the maps that a template copies whole, or looks names up in. */
  copied: Set<string>;
}

const COLLECTION = /range +\$\w+, *\$\w+ *:= *\$?\.Values\.([\w.]+)/g;
const COPIED =
  /(?:toYaml|index) +\(?[$(\w.]*\.(\w+)|\.(\w+) *\| *toYaml|\.(\w+)\)? *-?\}\}[^{]{0,200}\{\{-? *(?:tpl \()?toYaml \.[ )]/g;

export function chartKeysOf(files: ChartFiles): ChartKeys {
  const templates = [...files]
    .flatMap(([path, text]) => (path.startsWith("templates/") ? text.toString() : []))
    .join("\n");
  const found = (pattern: RegExp): Set<string> =>
    new Set([...templates.matchAll(pattern)].map((match) => match.slice(1).join("")));
  return {
    defaults: parseValues(files.get("values.yaml")?.toString() ?? "") ?? new Map<string, Value>(),
    topLevel: found(/\.Values\.(\w+)/g),
    mentioned: found(/\.(\w+)/g),
    collections: found(COLLECTION),
    copied: found(COPIED),
  };
}

/** A map where the chart has one value, or the other way round. A default that is null, false or empty says little. */
function clashes(given: Value, byDefault: Value): boolean {
  if (given === null || !byDefault) return false;
  if (!(byDefault instanceof Map)) return given instanceof Map && given.size > 0;
  // Templates test a map with `if` before they read it, so `false` turns it off.
  return byDefault.size > 0 && !(given instanceof Map) && Boolean(given);
}

function isRead({ path, value }: Leaf, chart: ChartKeys): boolean {
  let level: Value = chart.defaults;
  for (const [depth, key] of path.entries()) {
    if (!(level instanceof Map) || level.size === 0) return true;
    const parent = path.slice(0, depth);
    // A new entry of a collection takes the keys of the others.
    const entries: Values[] = chart.collections.has(parent.join("."))
      ? [...level.values()].filter((each) => each instanceof Map)
      : [];
    const byDefault: Value | undefined = entries.length > 0 ? merged(...entries) : level.get(key);
    if (byDefault === undefined) {
      if (depth === 0) return chart.topLevel.has(key);
      return chart.mentioned.has(key) || parent.some((name) => chart.copied.has(name));
    }
    if (clashes(depth + 1 < path.length ? new Map([[key, value]]) : value, byDefault)) {
      const wanted = byDefault instanceof Map ? "a map" : "no map";
      const why = `The packaged chart takes ${wanted} at ${keyName(path.slice(0, depth + 1))}, so the key ${keyName(path)} would break it.`;
      throw new Refused("UntranslatableValues", why);
    }
    level = byDefault;
  }
  return true;
}

/** Earlier charts turned some features on as soon as they had a setting, and later ones ask for `enabled`. */
function isLeftOff({ path }: Leaf, values: Values, { defaults }: ChartKeys): boolean {
  return path.some((_key, depth) => {
    const enabled = [...path.slice(0, depth), "enabled"];
    return valueAt(defaults, enabled) === false && valueAt(values, enabled) === undefined;
  });
}

/** The keys that the chart shows no sign of reading. One that would break it is refused. */
export function unreadKeys(values: Values, chart: ChartKeys): string[] {
  const unread = leavesOf(values).filter(
    (leaf) => (!isRead(leaf, chart) || isLeftOff(leaf, values, chart)) && leaf.value !== null,
  );
  return unread.map(({ path }) => keyName(path));
}
