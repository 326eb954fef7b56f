// Bytes to text, and text to lines of bounded length.
import { pipeline } from "node:stream";
import { InputError, type InputFile } from "./files.ts";
import { MAX_JSON_LENGTH, MAX_LINE_LENGTH, MIB } from "./limits.ts";

/** Lenient, since a crash can leave zeros in a log, and a shell that reads a program prints a few of its bytes. */
function isText(head: string): boolean {
  const visible = head.replaceAll("\0", "");
  const controls = visible.replace(/[\t-\r]|\p{Cc}\[|\P{Cc}/gu, "").length;
  const undecodable = visible.replace(/[^\ufffd]/g, "").length;
  // A tar archive of text files is text but for its headers, which would spoil the first line of each file.
  if (visible === "" || head.includes("\0ustar")) return false;
  return controls <= 3 || controls + undecodable / 4 <= visible.length * 0.08;
}

/** UTF-8, unless a byte-order mark says otherwise. Dropping the zeros keeps unmarked UTF-16 readable. */
export async function* decodeText({ name, chunks }: InputFile): AsyncGenerator<string> {
  // Loaded here, so that the operator does not pay for it at start-up.
  const { DecodeStream } = await import("encoding-sniffer");
  // A failure to read reaches the loop, and so the callback has nothing to do.
  const pieces = pipeline(chunks, new DecodeStream({ transportLayerEncodingLabel: "utf-8" }), () => {});
  let isFirst = true;
  for await (const piece of pieces as AsyncIterable<string>) {
    if (isFirst && !isText(piece.slice(0, 4096))) throw new InputError(`${name} is not text`);
    isFirst = false;
    yield piece.replaceAll("\0", "");
  }
}

const LINE_BREAK = /\r*\n|\r/;
const ESCAPE = String.fromCharCode(0x1b);
/** Colour codes, also as they look once pasted into a web page, and the codes that set a terminal's title. */
const TERMINAL_CODES = new RegExp(
  `${ESCAPE}(?:\\[[0-?]{0,32}[ -/]?[@-~]|\\][^\\x07${ESCAPE}]{0,256}\\x07?|[(=>\\\\]B?)|(?:[\\ufffd\\u241b]|\\^\\[)\\[[\\d;]{0,32}[mK]`,
  "g",
);
const NEEDS_CLEANING = new RegExp(`[${ESCAPE}^\\u00a0\\u200b\\u241b\\ufeff\\ufffd]`);
/** Only objects in JSON on one line are worth keeping whole. */
export const COMPACT_OBJECTS = /^[\s\ufeff>[]{0,16}\{\s{0,8}"(?:apiVersion|kind|items|metadata|spec|status)" ?:/;

function clean(line: string): string {
  if (!NEEDS_CLEANING.test(line)) return line.trimEnd();
  return line
    .replace(TERMINAL_CODES, "")
    .replace(/\u200b|\ufeff/g, "")
    .replaceAll("\u00a0", " ")
    .trimEnd();
}

/** A cut inside a string must leave the JSON around it whole. */
function cut(start: string, end: string): string {
  const closing = /^\s*"/.test(start) ? /",?$/.exec(end.slice(-64).trimEnd())?.[0] : undefined;
  const kept = start.slice(0, MAX_LINE_LENGTH);
  return closing
    ? kept
        .slice(0, -8)
        .replace(/\\[^]{0,4}$/, "")
        .replace(/\\{1,64}$/, "") + closing
    : kept;
}

/** Gathers one line from its pieces, and forgets the middle of a long one. */
class Line {
  private text = "";
  private end = "";
  private isWorthKeeping: boolean | undefined;

  constructor(
    private readonly name: string,
    private readonly mayHoldObjects: boolean,
  ) {}

  add(piece: string): void {
    if (this.isWorthKeeping === false) {
      this.end = (this.end + piece).slice(-64);
      return;
    }
    this.text += piece;
    if (this.text.length <= MAX_LINE_LENGTH) return;
    this.isWorthKeeping ??= this.mayHoldObjects && COMPACT_OBJECTS.test(this.text.slice(0, 64));
    this.end = piece.slice(-64);
    if (this.text.length > MAX_JSON_LENGTH) {
      throw new InputError(`${this.name} has more than ${MAX_JSON_LENGTH / MIB} MiB of JSON on one line`);
    }
  }

  take(): string {
    const line = this.isWorthKeeping === false ? cut(this.text, this.end) : this.text;
    this.text = "";
    this.isWorthKeeping = undefined;
    return clean(line);
  }
}

/** Hands over each line without its colours and trailing space. False if all of them were blank. */
export async function forEachLine(
  source: InputFile,
  mayHoldObjects: boolean,
  onLine: (line: string) => void,
): Promise<boolean> {
  const line = new Line(source.name, mayHoldObjects);
  let hasText = false;
  let endedInReturn = false;
  const finish = (text: string): void => {
    hasText ||= text !== "";
    onLine(text);
  };
  for await (const text of decodeText(source)) {
    if (text === "") continue;
    const rest = endedInReturn ? text.replace(/^\r?\n/, "") : text;
    endedInReturn = text.endsWith("\r");
    const pieces = rest.includes("\r") ? rest.replace(/\r{3,}/g, "\r\r").split(LINE_BREAK) : rest.split("\n");
    for (const [index, piece] of pieces.entries()) {
      if (index > 0) finish(line.take());
      line.add(piece);
    }
  }
  const last = line.take();
  if (last !== "") finish(last);
  return hasText;
}
