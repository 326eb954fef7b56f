import { readPolicy } from "../../analysis/read-policy.ts";
import { API_VERSION } from "../../api/names.ts";
import type { RemediationPolicy } from "../../api/policy.ts";
import type { Platform } from "../../model/image.ts";
import type { KubeObject, ObjectRef } from "../../model/objects.ts";
import { filesIn, InputError, type InputFile, isFolder, openInput, requireStdinOnce } from "../../offline/files.ts";
import { MAX_JSON_LENGTH, MAX_YAML_LENGTH, MIB } from "../../offline/limits.ts";
import { JsonValues, lineCounter, parseYaml } from "../../offline/objects/parse.ts";
import { decodeText } from "../../offline/text.ts";
import { type ClusterContext, Inventory, KINDS, type ScanInput, type TemplateObject } from "../inventory.ts";
import { type Contents, contentsOf, credentialsSchema, type Document, type Other, RENDER_FIRST } from "./objects.ts";

/** YAML allows neither marker at the start of a line inside a document, not even in a string. */
const MARKER = /^(?:---|\.\.\.)(?=\s|$)/m;
const HINTS: [RegExp, string][] = [
  [/^```/m, "Remove the Markdown fences (```) around it"],
  [/^(?:<{7}|>{7}) /m, "It has the marks of a merge conflict"],
  [/\{\{|\{%/, RENDER_FIRST],
  [/^[ \t]*\/[/*]/m, "Neither has comments that begin with // or /*"],
];

async function textOf(source: InputFile): Promise<string> {
  let text = "";
  for await (const piece of decodeText(source)) {
    text += piece;
    if (text.length > MAX_JSON_LENGTH)
      throw new InputError(`${source.name} is larger than ${MAX_JSON_LENGTH / MIB} MiB`);
  }
  // Files that were joined have a byte-order mark each, DOS ends a file with Ctrl-Z, and web pages bring no-break spaces.
  return text
    .replace(/\r*\n|\r/g, "\n")
    .replace(/\ufeff|\cZ\s*$/g, "")
    .replaceAll("\u00a0", " ");
}

/** Undefined for any text but JSON, which may still be YAML. */
function jsonDocuments(text: string, at: (position: number) => string): Document[] | undefined {
  const json = new JsonValues();
  if (/^\s*[[{]/.test(text)) json.add(text);
  if (json.ends.at(-1) !== text.trimEnd().length) return undefined;
  const documents: Document[] = [];
  for (const parsed of json.parse()) {
    if ("errorAt" in parsed) return undefined;
    documents.push({ value: parsed.value, source: at(documents.length === 0 ? 0 : parsed.start), hasBraces: false });
  }
  return documents;
}

function* yamlDocuments(text: string, at: (position: number) => string): Generator<Document> {
  // Measured first, since parsing this much takes many seconds.
  const huge = text.split(MARKER).find(({ length }) => length > MAX_YAML_LENGTH);
  if (huge) {
    const where = at(text.indexOf(huge) + huge.search(/^ *[^\s#]/m));
    throw new InputError(`${where} has a YAML document of more than ${MAX_YAML_LENGTH / MIB} MiB: use JSON`);
  }
  for (const parsed of parseYaml(text)) {
    if ("overLimit" in parsed) throw new InputError(`${at(parsed.start)} ${parsed.overLimit}`);
    if ("error" in parsed) {
      const [own = ""] = text.slice(parsed.start).split(MARKER, 1);
      const hint = HINTS.find(([sign]) => sign.test(own))?.[1];
      throw new InputError(
        `${at(parsed.position)} is not valid YAML or JSON (${parsed.error})${hint ? `. ${hint}` : ""}`,
      );
    }
    const { value, start, end, secondKindAt } = parsed;
    // The parser lets the later keys win, so that the first of two objects would go unseen.
    if (secondKindAt)
      throw new InputError(`${at(secondKindAt)} has a second "kind": put a line of --- between objects`);
    if (value !== null) yield { value, source: at(start), hasBraces: text.slice(start, end).includes("{{") };
  }
}

interface ManifestInputs {
  /** Files, folders, or "-" for standard input. */
  paths: string[];
  stdin: AsyncIterable<Buffer>;
  /** For the objects that name none. */
  namespace?: string;
}

const MANIFEST = /\.(?:ya?ml|json)$/i;
const TEMPLATE = /\.(?:ya?ml|json)\.(?:j2|jinja2?|tpl|tmpl|gotmpl|template|envsubst)$/i;

async function readFile(path: string, { stdin, namespace }: ManifestInputs): Promise<Contents> {
  const source = openInput(path, stdin);
  const text = await textOf(source);
  const lineAt = lineCounter(text);
  const at = (position: number): string => `${source.name}:${lineAt(position)}`;
  const documents = jsonDocuments(text, at) ?? [...yamlDocuments(text, at)];
  // What a failed `helm template` leaves in a pipe or a file.
  if (documents.length === 0) throw new InputError(`${source.name} is empty`);
  return contentsOf(documents, namespace);
}

/** One bad file does not keep the others from being checked. */
async function readFolder(folder: string, inputs: ManifestInputs): Promise<Contents[]> {
  const all: Contents[] = [];
  const skip = (what: string, why: string): void =>
    void all.push({ entries: [], others: [], unchecked: [{ what, why }] });
  const paths = await filesIn(folder, skip);
  for (const path of paths.filter((each) => TEMPLATE.test(each))) skip(path, "it is a template: render it first");
  for (const path of paths.filter((each) => MANIFEST.test(each))) {
    try {
      all.push(await readFile(path, inputs));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      skip(path, error.message.replace(`${path}:`, "line ").replace(path, "it"));
    }
  }
  if (all.length === 0) throw new InputError(`the folder ${folder} holds no .yaml, .yml or .json file`);
  return all;
}

/** Charts often bring their own pull secrets, and a policy among the files brings its mappings. */
function contextOf(others: Other[]): ClusterContext {
  const keyOf = ({ kind, namespace, name }: Omit<ObjectRef, "apiVersion">): string =>
    [kind, kind === "Namespace" ? "" : namespace, name].join("/");
  const byKey = new Map(others.map((other) => [keyOf({ ...other.object.metadata, kind: other.object.kind }), other]));
  const policies = others
    .filter(({ object }) => object.apiVersion === API_VERSION && object.kind === "RemediationPolicy")
    .map(({ object, fields }) => readPolicy({ ...object, spec: fields.spec } as RemediationPolicy));
  const invalid = policies.find((policy) => policy.invalid);
  if (invalid) throw new InputError(`the RemediationPolicy ${invalid.name} is not valid: ${invalid.invalid}`);
  async function get<T extends KubeObject>(ref: ObjectRef): Promise<T | undefined> {
    const found = byKey.get(keyOf(ref));
    if (!found) return undefined;
    const { data = {}, stringData = {}, imagePullSecrets } = credentialsSchema.parse(found.fields);
    for (const [key, value] of Object.entries(stringData)) data[key] = Buffer.from(value).toString("base64");
    return { ...found.object, data, imagePullSecrets } as KubeObject as T;
  }
  return { get, nodes: [], policies, webhooks: [] };
}

/** Throws InputError for a given file that cannot be understood, and for input with no workload. */
export async function readManifests(inputs: ManifestInputs, platform: Platform): Promise<ScanInput> {
  requireStdinOnce(inputs.paths);
  const read: Contents[][] = [];
  for (const path of inputs.paths)
    read.push((await isFolder(path)) ? await readFolder(path, inputs) : [await readFile(path, inputs)]);
  const all = read.flat();
  const unchecked = all.flatMap((each) => each.unchecked);
  const cluster = contextOf(all.flatMap(({ others }) => others));

  const inventory = new Inventory(platform, cluster);
  const rank = ({ object }: TemplateObject): number => KINDS.findIndex(({ kind }) => kind === object.kind);
  for (const entry of all.flatMap(({ entries }) => entries).toSorted((a, b) => rank(a) - rank(b)))
    await inventory.add(entry);
  const uses = await inventory.finish();
  if (uses.length === 0) {
    const cause = unchecked[0] ? `. ${unchecked[0].what}: ${unchecked[0].why}` : "";
    throw new InputError(`there is no workload in ${describePaths(inputs.paths)}${cause}`);
  }
  return { uses, unchecked, cluster };
}

export function describePaths(paths: string[]): string {
  return paths.map((path) => (path === "-" ? "standard input" : path)).join(", ");
}
