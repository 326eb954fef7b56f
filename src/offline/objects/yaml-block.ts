import type { Collection } from "../collection.ts";
import { MAX_YAML_LENGTH, MIB } from "../limits.ts";
import { type Block, indentOf, type Outcome, type Place } from "../mixed/block.ts";
import { readCommand } from "../mixed/commands.ts";
import { InputError } from "../saved.ts";
import { collectObjects, isRecord } from "./collect.ts";
import { parseYaml } from "./yaml.ts";

const OPENING = /^\s*(?:- )?(?:["']?(?:apiVersion|kind)["']?:\s+\S+(?:\s+#.*)?|(?:items|metadata|spec|status):)$/;
const KEY = /^["']?([a-z]\w{0,63})["']?:(?:\s|$)/;
/** In a report, a log may follow an object with nothing between them. */
const LOG_KEYS = new Set(["error", "panic", "fatal", "warning", "sh", "bash"]);
const GOES_ON = /^\s+(?:- |[\w./-]{1,253}:(?: |$))|^(?:kind|metadata|spec|status):|^- \w{1,64}:/;

export function opensYaml(line: string): boolean {
  return OPENING.test(line);
}

/** kubectl sorts its keys, so that a list's kind comes after its items, and a pod's phase after its containers. */
function isCutOff(value: unknown): boolean {
  if (!isRecord(value)) return false;
  const { apiVersion, kind, metadata, status } = value;
  if (kind === undefined) return apiVersion !== undefined && "items" in value;
  if (kind !== "Pod") return false;
  if (!isRecord(metadata)) return true;
  const isFromServer = Boolean(metadata.creationTimestamp ?? metadata.resourceVersion);
  if (!isRecord(status)) return isFromServer || value.spec === undefined;
  const last: unknown = Array.isArray(status.containerStatuses) ? status.containerStatuses.at(-1) : undefined;
  return isFromServer && status.phase === undefined && !(isRecord(last) && isRecord(last.state));
}

/** One YAML document. */
export class YamlBlock implements Block {
  private readonly lines: string[] = [];
  private readonly keys = new Set<string>();
  private length = 0;
  private indent = 0;
  private mayList = true;

  constructor(private readonly place: Place) {}

  accept(line: string, next: string): boolean {
    if (this.lines.length === 0) this.indent = indentOf(line);
    const own = line.slice(Math.min(this.indent, indentOf(line)));
    if (!this.belongs(own, next.slice(Math.min(this.indent, indentOf(next))))) return false;
    // People mark what they left out with dots.
    this.lines.push(/^\s*(?:[[(]?(?:\.{3}|…)[\])]?|<snip>)$/.test(own) ? "" : own);
    this.length += own.length + 1;
    if (this.length > MAX_YAML_LENGTH) this.refuse(`is larger than ${MAX_YAML_LENGTH / MIB} MiB: save it with -o json`);
    return true;
  }

  private belongs(line: string, next: string): boolean {
    if (line === "" || indentOf(line) > 0) return true;
    if (/^(?:---|```|~~~|==== )/.test(line) || readCommand(line)) return false;
    if (line.startsWith("#") || (line.startsWith("- ") && this.mayList)) return true;
    const key = KEY.exec(line)?.[1];
    // A stray line amid the document is an error in it, and not its end.
    if (key === undefined || LOG_KEYS.has(key)) return this.lines.at(-1) !== "" && GOES_ON.test(next);
    if (this.keys.has(key) && (key === "apiVersion" || key === "kind")) return false;
    this.keys.add(key);
    this.mayList = /:\s*(?:[&#].*)?$/.test(line.slice(0, 256));
    return true;
  }

  private refuse(why: string): never {
    throw new InputError(`${this.place.file}: the YAML that begins at line ${this.place.line} ${why}`);
  }

  finish(into: Collection): Outcome {
    const text = this.lines.join("\n").trimEnd();
    if (!/^(?:- | {2})?["']?(?:apiVersion|kind)["']?:/m.test(text)) return { state: "text", lines: this.lines };
    const parsed = parseYaml(text);
    if ("overLimit" in parsed) this.refuse(parsed.overLimit);
    const lineAt = (position: number): number => this.place.line + text.slice(0, position).split("\n").length - 1;
    const lastLine = lineAt(text.length);
    if ("error" in parsed) {
      const line = lineAt(parsed.position);
      const hint = line === lastLine ? ", where it may be cut off" : "";
      return { state: "broken", problem: `has YAML that does not parse at line ${line} (${parsed.error})${hint}` };
    }
    if (isCutOff(parsed.value)) {
      return { state: "broken", problem: `is cut off: its YAML ends unfinished at line ${lastLine}` };
    }
    return collectObjects(parsed.value, into) ? { state: "read" } : { state: "text", lines: this.lines };
  }
}
