// A HelmChart's `set`, which k3s passes to Helm as `--set` and `--set-string`.
import { Refused } from "../../../model/refused.ts";
import type { Value, Values } from "./tree.ts";

type SetPath = (string | number)[];

const SEGMENT = String.raw`((?:\\.|[^\\.[=,])+)((?:\[\d{1,4}\])*)`;
const KEY = new RegExp(`^${SEGMENT}(?:\\.${SEGMENT})*$`);
/** In a values file every number is a float, which a template prints as 1e+06 from here on. */
const FIRST_WITH_EXPONENT = 1_000_000;
const WORDS = new Map([
  ["true", true],
  ["false", false],
  ["null", null],
]);

function refuse(key: string, why: string): Refused {
  return new Refused("UntranslatableValues", `The key ${key} of spec.set ${why}; write it in spec.valuesContent.`);
}

function unescaped(text: string): string {
  return text.replace(/\\([^]|$)/g, "$1");
}

function pathOf(key: string): SetPath {
  // What follows a = or a comma may be a value.
  if (!KEY.test(key)) throw refuse(key.replace(/[=,][^]*/, "…"), "cannot be read");
  return [...key.matchAll(new RegExp(SEGMENT, "g"))].flatMap(([, name = "", indexes = ""]) => [
    unescaped(name),
    ...(indexes.match(/\d+/g) ?? []).map(Number),
  ]);
}

function valueOf(key: string, given: string | number): Value {
  if (typeof given !== "string") {
    if (Number.isInteger(given) && Math.abs(given) < FIRST_WITH_EXPONENT) return BigInt(given);
    throw refuse(key, "holds a number that a chart may print differently from a values file");
  }
  const word = WORDS.get(given.toLowerCase());
  if (word !== undefined) return word;
  if (!given.startsWith("{")) return unescaped(given);
  // Braces make a list. Only some versions of k3s escape the commas in it, so it has no one meaning.
  const item = /^\{([^,}\\]+)\}$/.exec(given)?.[1];
  if (item === undefined) throw refuse(key, "holds a list in braces");
  return [item];
}

function placed(at: Value | undefined, [step, ...below]: SetPath, value: Value, key: string): Value {
  if (step === undefined) return value;
  if (typeof step === "string") {
    const map = at ?? new Map<string, Value>();
    if (!(map instanceof Map)) throw refuse(key, "leads through a value that is not a map");
    return new Map(map).set(step, placed(map.get(step), below, value, key));
  }
  const list = at ?? [];
  if (!Array.isArray(list)) throw refuse(key, "has an index for a value that is not a list");
  const padded = Array.from({ length: Math.max(list.length, step + 1) }, (_, index) => list[index] ?? null);
  return padded.with(step, placed(list[step], below, value, key));
}

/** An index changes one item of a list that the values files gave. */
export function withSet(values: Values, set: Record<string, string | number> = {}): Values {
  return Object.entries(set)
    .toSorted(([a], [b]) => (a < b ? -1 : 1))
    .reduce((result, [key, given]) => placed(result, pathOf(key), valueOf(key, given), key) as Values, values);
}
