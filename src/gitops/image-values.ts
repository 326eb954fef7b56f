// Pure: which of a chart's values spell an image, and what they must be to spell another.
import type { Json, JsonObject } from "../model/objects.ts";
import { isMap, readField } from "../plan/fields.ts";
import { type ImageReference, parseReference } from "../registry/reference.ts";
import type { Setting } from "./source.ts";

const MAX_DEPTH = 16;
const NAME_KEYS = ["repository", "repo", "image", "name"];
const GLOBAL_REGISTRIES = [["imageRegistry"], ["systemDefaultRegistry"], ["cattle", "systemDefaultRegistry"]];
/** Any other key would need escapes that differ between Helm and the shell. */
const PLAIN_KEY = /^[\w.-]{1,63}$/;

interface MergedValues {
  /** The chart's defaults with the user's values over them. */
  values: JsonObject;
  appVersion?: string;
}

interface Swap {
  from: ImageReference;
  to: ImageReference;
  appVersion?: string;
  globalRegistries: string[];
}

/** New values by key. `unsettable` spells the old image, but cannot be made to spell the new one. */
type Match = Record<string, string> | "unsettable";

/** As Helm does it: maps merge, anything else replaces, and null removes. */
export function mergeValues(defaults: JsonObject, config: JsonObject): JsonObject {
  const merged = new Map(Object.entries(defaults));
  for (const [key, value] of Object.entries(config)) {
    const below = merged.get(key);
    if (value === null) merged.delete(key);
    else merged.set(key, isMap(value) && isMap(below) ? mergeValues(below, value) : value);
  }
  return Object.fromEntries(merged);
}

function textOf(value: Json | undefined): string {
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

function matchName(map: JsonObject, key: string, { from, to, globalRegistries }: Swap): Match | undefined {
  const [repository, registry] = [textOf(map[key]), textOf(map.registry)];
  if (!repository) return undefined;
  const prefix = ["", ...[registry, ...globalRegistries].filter(Boolean).map((host) => `${host}/`)].find(
    (candidate) => candidate + repository === from.name,
  );
  if (prefix === undefined) return undefined;
  if (to.name === from.name) return {};
  if (to.name.startsWith(prefix)) return { [key]: to.name.slice(prefix.length) };
  // A global registry moves every other image with it.
  if (prefix !== `${registry}/` || globalRegistries.length > 0) return "unsettable";
  return { registry: to.registry, ...(to.repository !== repository && { [key]: to.repository }) };
}

function matchVersion(map: JsonObject, { from, to, appVersion }: Swap): Match | undefined {
  const [tag, digest] = [textOf(map.tag), textOf(map.digest)];
  if (from.digest && tag === `${from.tag}@${from.digest}`)
    return to.tag ? { tag: to.digest ? `${to.tag}@${to.digest}` : to.tag } : "unsettable";
  if (digest !== (from.digest ?? "")) return undefined;
  // Many charts leave the tag out once there is a digest.
  if (from.tag ? (tag || appVersion) !== from.tag : !from.digest) return undefined;
  const hasTag = Object.hasOwn(map, "tag");
  const changesTag = to.tag !== undefined && to.tag !== from.tag;
  if (!to.tag && !to.digest) return "unsettable";
  if ((changesTag && !hasTag && !to.digest) || (to.digest && !Object.hasOwn(map, "digest"))) return "unsettable";
  if (changesTag && !hasTag && from.tag) return "unsettable";
  return {
    ...(changesTag && hasTag && { tag: to.tag }),
    ...(to.digest !== from.digest && { digest: to.digest ?? "" }),
  };
}

function matchParts(map: JsonObject, swap: Swap): Match | undefined {
  // Without a version beside it, `name: nginx` is as likely the name of anything else.
  const keys = Object.hasOwn(map, "tag") || Object.hasOwn(map, "digest") ? NAME_KEYS : ["repository"];
  const name = keys.map((key) => matchName(map, key, swap)).find(Boolean);
  const version = name && matchVersion(map, swap);
  if (!name || !version) return undefined;
  return name === "unsettable" || version === "unsettable" ? "unsettable" : { ...name, ...version };
}

/** Undefined unless exactly one place in the values spells the image `from`, and `--set` can make it spell `to`. */
export function settingsFor({ values, appVersion }: MergedValues, from: string, to: string): Setting[] | undefined {
  const [before, after] = [parseReference(from), parseReference(to)];
  if (!before || !after) return undefined;
  const globalRegistries = GLOBAL_REGISTRIES.map((path) => textOf(readField(values.global, path))).filter(Boolean);
  const swap = { from: before, to: after, appVersion, globalRegistries };
  const matches: { path: string[]; match: Match }[] = [];
  const visit = (node: Json, path: string[]): void => {
    if (path.length > MAX_DEPTH) return;
    // `--set` on one item replaces the whole list, so an item's path is one that is never offered.
    if (Array.isArray(node)) for (const item of node) visit(item, [...path, "[]"]);
    if (node === from && path.slice(-2).some((key) => /image/i.test(key)))
      matches.push({ path: path.slice(0, -1), match: { [path.at(-1) ?? ""]: to } });
    if (!isMap(node)) return;
    const match = matchParts(node, swap);
    if (match) matches.push({ path, match });
    for (const [key, child] of Object.entries(node)) visit(child, [...path, key]);
  };
  visit(values, []);
  const [only, ...others] = matches;
  if (!only || only.match === "unsettable" || others.length > 0) return undefined;
  const settings = Object.entries(only.match).map(([key, value]) => ({ path: [...only.path, key], value }));
  const isPlain = settings.every(({ path }) => path.every((key) => PLAIN_KEY.test(key)));
  return settings.length > 0 && isPlain ? settings : undefined;
}
