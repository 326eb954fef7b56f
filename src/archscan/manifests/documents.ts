import { MAX_JSON_LENGTH, MAX_YAML_LENGTH, MIB } from "../../offline/limits.ts";
import { firstJsonError } from "../../offline/objects/json-error.ts";
import { parseYaml } from "../../offline/objects/yaml.ts";
import { InputError } from "../../offline/saved.ts";
import { decodeText } from "../../offline/text/decode.ts";
import type { Source } from "../../offline/text/lines.ts";

export interface Document {
  value: unknown;
  /** `FILE:LINE` */
  source: string;
  /** It has `{{`, which may be why it makes no sense. */
  hasBraces: boolean;
}

export const RENDER_FIRST = "It looks like an unrendered template: render it first, as with helm template";

/** YAML allows neither marker at the start of a line inside a document, not even in a string. */
const MARKER = /^(?:---|\.\.\.)(?=\s|$)/;
const DIRECTIVE = /^%(?:YAML|TAG) /;
const CONTENT = /^\s*[^\s#]/;
const HINTS: [RegExp, string][] = [
  [/^```/m, "Remove the Markdown fences (```) around it"],
  [/^(?:<{7}|>{7}) /m, "It has the marks of a merge conflict"],
  [/\{\{|\{%/, RENDER_FIRST],
  [/^[ \t]*\/[/*]/m, "Neither has comments that begin with // or /*"],
];

async function textOf({ name, chunks }: Source): Promise<string> {
  let text = "";
  for await (const piece of decodeText(chunks, name)) {
    text += piece;
    if (text.length > MAX_JSON_LENGTH) throw new InputError(`${name} is larger than ${MAX_JSON_LENGTH / MIB} MiB`);
  }
  // Files that were joined have a byte-order mark each, DOS ends a file with Ctrl-Z, and web pages bring no-break spaces.
  return text
    .replace(/\r*\n|\r/g, "\n")
    .replace(/\ufeff|\cZ\s*$/g, "")
    .replaceAll("\u00a0", " ");
}

function linesIn(text: string): number {
  return text.length - text.replaceAll("\n", "").length;
}

function parseJson(text: string): { value: unknown } | undefined {
  try {
    return { value: JSON.parse(text) as unknown };
  } catch {
    return undefined;
  }
}

/** One value, or several in a row as jq prints them. Undefined for any other text, which may still be YAML. */
function jsonDocuments(text: string, name: string): Document[] | undefined {
  const documents: Document[] = [];
  let line = 1;
  for (let rest = text; rest.trim() !== ""; ) {
    const end = /^\s*[[{]/.test(rest) ? firstJsonError(rest) : 0;
    const parsed = parseJson(rest.slice(0, end));
    if (!parsed) return undefined;
    documents.push({ ...parsed, source: `${name}:${line}`, hasBraces: false });
    line += linesIn(rest.slice(0, end));
    rest = rest.slice(end);
  }
  return documents;
}

/** A parser lets the later keys win, so that the first of two objects would go unseen. */
function secondObjectAt(lines: string[]): number | undefined {
  const indent = /^ */.exec(lines[0] ?? "")?.[0] ?? "";
  const kind = new RegExp(`^${indent}["']?kind["']?\\s*:`);
  return lines.flatMap((line, index) => (kind.test(line) ? [index] : []))[1];
}

function yamlDocument(all: string[], firstLine: number, name: string): Document[] {
  const start = all.findIndex((line) => CONTENT.test(line));
  if (start < 0) return [];
  const lines = all.slice(start);
  const text = lines.join("\n");
  const at = (offset: number): string => `${name}:${firstLine + start + offset}`;
  if (text.length > MAX_YAML_LENGTH)
    throw new InputError(`${at(0)} has a YAML document of more than ${MAX_YAML_LENGTH / MIB} MiB: use JSON`);
  const parsed = parseYaml(text);
  const hasBraces = text.includes("{{");
  if ("overLimit" in parsed) throw new InputError(`${at(0)} ${parsed.overLimit}`);
  if ("error" in parsed) {
    const where = at(linesIn(text.slice(0, parsed.position)));
    const hint = HINTS.find(([sign]) => sign.test(text))?.[1];
    throw new InputError(`${where} is not valid YAML or JSON (${parsed.error})${hint ? `. ${hint}` : ""}`);
  }
  const second = secondObjectAt(lines);
  if (second !== undefined)
    throw new InputError(`${at(second)} has a second "kind": put a line of --- between objects`);
  return parsed.value === null ? [] : [{ value: parsed.value, source: at(0), hasBraces }];
}

function yamlDocuments(text: string, name: string): Document[] {
  const parts = [{ firstLine: 1, lines: [] as string[] }];
  for (const [index, line] of text.split("\n").entries()) {
    if (MARKER.test(line)) parts.push({ firstLine: index + 1, lines: [line.slice(3)] });
    else parts.at(-1)?.lines.push(DIRECTIVE.test(line) ? "" : line);
  }
  return parts.flatMap(({ lines, firstLine }) => yamlDocument(lines, firstLine, name));
}

/** Throws InputError unless all of the file can be parsed. */
export async function documentsIn(source: Source): Promise<Document[]> {
  const text = await textOf(source);
  return jsonDocuments(text, source.name) ?? yamlDocuments(text, source.name);
}
