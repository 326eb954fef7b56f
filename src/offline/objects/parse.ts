// The YAML and JSON reader for saved files and manifests. Its errors never quote the text, which may hold secrets.
import { Composer, CST, type Document, isMap, isScalar, Lexer, LineCounter, Parser } from "yaml";
import { MAX_ALIASES, MAX_DEPTH } from "../limits.ts";

/** Positions are offsets into the whole text. */
type YamlDocument = { start: number } & (
  | { value: unknown; end: number; secondKindAt?: number }
  | { error: string; position: number }
  | { overLimit: string }
);

const TOO_MANY_ALIASES = `expands more than ${MAX_ALIASES} aliases`;

function readDocument(document: Document.Parsed, text: string): YamlDocument {
  const { contents, range } = document;
  const [error] = document.errors;
  const [start, , end] = contents?.range ?? range;
  if (error) return { start, error: error.code.toLowerCase().replaceAll("_", " "), position: error.pos[0] };
  const kinds = isMap(contents) ? contents.items.filter(({ key }) => isScalar(key) && key.value === "kind") : [];
  try {
    return { start, end, value: document.toJS({ maxAliasCount: MAX_ALIASES }), secondKindAt: kinds[1]?.key.range[0] };
  } catch (failure) {
    if (String(failure).includes("Excessive alias count")) return { start, overLimit: TOO_MANY_ALIASES };
    const position = start + Math.max(0, text.slice(start, end).search(/[ []\*|<<:/));
    return { start, error: "an alias or merge that cannot be resolved", position };
  }
}

/** The limits are checked token by token, before the parser's recursion or its aliases can cost anything. */
export function* parseYaml(text: string): Generator<YamlDocument> {
  let refusal: YamlDocument | undefined;
  function* tokens(): Generator<CST.Token> {
    const parser = new Parser();
    let aliases = 0;
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      // Only between documents is the stack this short.
      if (parser.stack.length <= 1) aliases = 0;
      if (CST.tokenType(lexeme) === "alias") aliases++;
      if (parser.stack.length <= MAX_DEPTH && aliases <= MAX_ALIASES) continue;
      const overLimit = aliases > MAX_ALIASES ? TOO_MANY_ALIASES : `is nested more than ${MAX_DEPTH} levels deep`;
      refusal = { start: parser.stack[1]?.offset ?? 0, overLimit };
      return;
    }
    yield* parser.end();
  }
  const composer = new Composer({ schema: "core", uniqueKeys: false, merge: true, logLevel: "silent" });
  for (const document of composer.compose(tokens())) yield readDocument(document, text);
  if (refusal) yield refusal;
}

/** V8 gives the position, or ten characters on each side of it, or neither if it is at the start or the end. */
function positionOf({ message }: SyntaxError, text: string): number {
  const around = /^Unexpected token .{3,4}, \.{3}"(.*)"(?:\.{3})? is not valid JSON$/s.exec(message)?.[1];
  if (around) return text.indexOf(around) + 10;
  return message.startsWith("Unexpected end") ? text.length : Number(/JSON at position (\d+)/.exec(message)?.[1] ?? 0);
}

/** JSON values in a row, as jq and a dump print them. Counting brackets tells where each ends. */
export class JsonValues {
  readonly lines: string[] = [];
  /** Where each value ends in the joined lines. */
  readonly ends: number[] = [];
  length = 0;
  depth = 0;
  deepest = 0;

  add(line: string): void {
    let inString = false;
    for (let at = 0; at < line.length; at++) {
      const character = line[at];
      if (character === '"') inString = !inString;
      else if (inString) at += character === "\\" ? 1 : 0;
      else if (character === "{" || character === "[") this.deepest = Math.max(this.deepest, ++this.depth);
      else if ((character === "}" || character === "]") && --this.depth === 0) this.ends.push(this.length + at + 1);
    }
    this.lines.push(line);
    this.length += line.length + 1;
  }

  /** Stops at the first error. */
  *parse(): Generator<{ value: unknown; start: number } | { errorAt: number }> {
    const text = this.lines.join("\n");
    let start = 0;
    for (const end of this.depth > 0 ? [...this.ends, text.length] : this.ends) {
      const source = text.slice(start, end);
      try {
        yield { value: JSON.parse(source), start: end - source.trimStart().length };
      } catch (error) {
        yield { errorAt: start + positionOf(error as SyntaxError, source) };
        return;
      }
      start = end;
    }
  }
}

/** Gives the line of a position, counting from `first`. */
export function lineCounter(text: string, first = 1): (position: number) => number {
  const counter = new LineCounter();
  for (let at = 0; at < text.length + 1; at = text.indexOf("\n", at) + 1 || Infinity) counter.addNewLine(at);
  return (position) => first + counter.linePos(position).line - 1;
}
