// Helm reads YAML 1.1 through Go's parser, where `yes` is true and `010` is 8, but `1:30` and dates are text.
import { isDeepStrictEqual } from "node:util";
import { Document, parseAllDocuments, type ScalarTag, type Tags, visit } from "yaml";
import { Refused } from "../../../model/refused.ts";
import type { Value, Values } from "./tree.ts";

const TAG = "tag:yaml.org,2002:";
const MAY_LOOK_SPECIAL = /^[-+]?[\d._]|^<<$/;

function integerOf(source: string): bigint {
  const digits = source.replace(/^[-+]|_/g, "").replace(/^0(?=[0-7]+$)/, "0o");
  return source.startsWith("-") ? -BigInt(digits) : BigInt(digits);
}

const NUMBERS: ScalarTag[] = [
  {
    tag: `${TAG}int`,
    default: true,
    test: /^[-+]?(?:0x_*[\da-f][\da-f_]*|0o_*[0-7][0-7_]*|0b_*[01][01_]*|\d[\d_]*)$/i,
    resolve: integerOf,
  },
  {
    tag: `${TAG}float`,
    default: true,
    test: /^[-+]?(?:(?:\.\d[\d_]*|\d[\d_]*(?:\.[\d_]*)?)(?:e[-+]?\d+)?|\.inf|\.nan)$/i,
    resolve: (source) => Number(source.replaceAll("_", "")),
  },
];

function without(names: string[], tags: Tags): Tags {
  return tags.filter((each) => typeof each === "string" || !names.includes(each.tag.slice(TAG.length)));
}

function asGoReads(tags: Tags): Tags {
  return [...without(["int", "float", "timestamp", "omap", "pairs"], tags), ...NUMBERS];
}

function keyOf(key: unknown): string {
  if (typeof key === "string") return key;
  if (typeof key === "boolean" || typeof key === "bigint" || typeof key === "number") return String(key);
  throw new TypeError("a key is not text");
}

/** Helm turns values into JSON, so it refuses what JSON cannot hold. */
function valueOf(parsed: unknown): Value {
  if (parsed === null || typeof parsed === "string" || typeof parsed === "boolean" || typeof parsed === "bigint") {
    return parsed;
  }
  if (typeof parsed === "number" && Number.isFinite(parsed)) {
    return Number.isSafeInteger(parsed) ? BigInt(parsed) : parsed;
  }
  if (Array.isArray(parsed)) return parsed.map(valueOf);
  if (parsed instanceof Map) return new Map([...parsed].map(([key, value]) => [keyOf(key), valueOf(value)]));
  throw new TypeError("a value has no form in JSON");
}

/** Undefined unless the text is one map, or empty. Helm's versions differ on what a second document means. */
export function parseValues(text: string): Values | undefined {
  try {
    const options = { version: "1.1", customTags: asGoReads, uniqueKeys: false, logLevel: "error" } as const;
    const documents = parseAllDocuments(text, options);
    if (documents.some(({ errors, warnings }) => errors.length + warnings.length > 0)) return undefined;
    const [first = null, ...others] = documents.map((document) => valueOf(document.toJS({ mapAsMap: true })));
    if (others.some((other) => other !== null)) return undefined;
    if (first === null) return new Map();
    return first instanceof Map ? first : undefined;
  } catch {
    // The parser's message would quote the values.
    return undefined;
  }
}

export function readValues(text: string, source: string): Values {
  const values = parseValues(text);
  if (!values) throw new Refused("UnreadableValues", `The values cannot be moved: ${source} is not one YAML map.`);
  return values;
}

export function writeValues(values: Values, comment: string[] = []): string {
  // A `Map` would otherwise be written as an ordered map, which Helm reads as a list.
  const customTags = (tags: Tags): Tags => without(["omap"], tags);
  const document = new Document(values, { version: "1.1", customTags, aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key, node) {
      if (typeof node.value === "string" && MAY_LOOK_SPECIAL.test(node.value)) node.type = "QUOTE_DOUBLE";
    },
  });
  const head = comment.map((line) => `# ${line}\n`).join("");
  const text = head + document.toString({ lineWidth: 0, directives: false });
  if (!isDeepStrictEqual(parseValues(text), values)) {
    throw new Refused("UntranslatableValues", "The values cannot be written as YAML without changing them.");
  }
  return text;
}
