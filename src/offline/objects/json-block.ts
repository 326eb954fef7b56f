import type { Collection } from "../collection.ts";
import { MAX_DEPTH, MAX_JSON_LENGTH, MIB } from "../limits.ts";
import { type Block, indentOf, type Outcome, type Place } from "../mixed/block.ts";
import { InputError } from "../saved.ts";
import { COMPACT_OBJECTS } from "../text/lines.ts";
import { collectObjects } from "./collect.ts";
import { firstJsonError } from "./json-error.ts";

const OPENING = /^[[{][\s[{]*$/;
const JSON_LINE = /^\s*(?:["{}[\],]|-?\d[\d.e+-]*,?$|(?:true|false|null),?$|$)/;
const OBJECT_KEY = /"(?:apiVersion|kind|items|metadata)"\s*:/;
/** A program may log JSON of its own, which is not kept for longer than this. */
const LINES_TO_DECIDE = 200;

export function opensJson(line: string): boolean {
  const text = line.trimStart();
  return (text[0] === "{" || text[0] === "[") && (OPENING.test(text) || COMPACT_OBJECTS.test(text));
}

/** One JSON value, or several that follow each other on a line. */
export class JsonBlock implements Block {
  private readonly lines: string[] = [];
  /** Where each value ends in the joined lines. */
  private readonly ends: number[] = [];
  private length = 0;
  private depth = 0;
  private indent = 0;
  private hasObjectKey = false;

  constructor(private readonly place: Place) {}

  accept(line: string): boolean {
    if (this.lines.length === 0) this.indent = indentOf(line);
    else if (this.depth <= 0 || (!this.hasObjectKey && this.lines.length > LINES_TO_DECIDE)) return false;
    else if (indentOf(line) <= this.indent && !JSON_LINE.test(line)) return false;
    this.hasObjectKey ||= OBJECT_KEY.test(line);
    this.scan(line);
    this.lines.push(line);
    this.length += line.length + 1;
    if (this.length > MAX_JSON_LENGTH) this.refuse(`is larger than ${MAX_JSON_LENGTH / MIB} MiB`);
    return true;
  }

  private refuse(why: string): never {
    throw new InputError(`${this.place.file}: the JSON that begins at line ${this.place.line} ${why}`);
  }

  private scan(line: string): void {
    let inString = false;
    for (let at = 0; at < line.length; at++) {
      const character = line[at];
      if (character === '"') inString = !inString;
      else if (inString) at += character === "\\" ? 1 : 0;
      else if (character === "{" || character === "[") this.depth++;
      else if ((character === "}" || character === "]") && --this.depth === 0) this.ends.push(this.length + at + 1);
      if (this.depth > MAX_DEPTH) this.refuse(`is nested more than ${MAX_DEPTH} levels deep`);
    }
  }

  finish(into: Collection): Outcome {
    if (!this.hasObjectKey) return { state: "text", lines: this.lines };
    const text = this.lines.join("\n");
    let hasObjects = false;
    let start = 0;
    for (const end of this.depth > 0 ? [...this.ends, text.length] : this.ends) {
      const source = text.slice(start, end);
      let value: unknown;
      try {
        value = JSON.parse(source);
      } catch {
        return { state: "broken", problem: this.explain(text, start + firstJsonError(source)) };
      }
      hasObjects = collectObjects(value, into) || hasObjects;
      start = end;
    }
    return hasObjects ? { state: "read" } : { state: "text", lines: this.lines };
  }

  private explain(text: string, position: number): string {
    const line = this.place.line + text.slice(0, position).trimEnd().split("\n").length - 1;
    const isAtEnd = !text.slice(position).trim().includes("\n") && this.depth > 0;
    if (isAtEnd) return `is cut off: its JSON ends unfinished at line ${line}`;
    return `has JSON that does not parse at line ${this.place.line + text.slice(0, position).split("\n").length - 1}`;
  }
}
