// Takes off what kubectl, the runtime or the journal put around the lines that a program wrote.
import { MAX_LINE_LENGTH } from "../limits.ts";
import { isRecord } from "../objects/collect.ts";

const TIME = String.raw`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`;
const ZONE = String.raw`(?:Z|[+-]\d\d:?\d\d)`;
const CRI = new RegExp(String.raw`^${TIME}(?:\.\d{1,9})?${ZONE} std(?:out|err) ([FP])(?: |$)`);
const TIMESTAMP = new RegExp(String.raw`^${TIME}(?:\.\d{1,9})?${ZONE}(?: |$)`);
const JOURNAL = new RegExp(
  String.raw`^(?:\p{L}{3,5}\.? [ \d]?\d \d\d:\d\d:\d\d(?:\.\d{1,6})?|${TIME}(?:\.\d{1,6})?${ZONE}) [\w.-]{1,253} (?:[\w.@/()-]{1,64}\[\d{1,8}\]|kernel):(?: |$)`,
  "u",
);
/** What kubectl and the log tailers say when they have no log to show. */
const CHATTER =
  /^(?:Defaulted container "|Found \d+ pods, using |Error from server \((?:BadRequest|NotFound)\): (?:previous terminated container|container "|a container name|pods ")|Error opening stream to |: container "|unable to retrieve container logs for |failed to try resolving symlinks in path |Request log error: |-- (?:Logs begin|Journal begins|No entries|Boot ))/;

function dockerLine(line: string): string | undefined {
  if (!line.startsWith('{"log":')) return undefined;
  try {
    const entry: unknown = JSON.parse(line);
    return isRecord(entry) && typeof entry.log === "string" ? entry.log : undefined;
  } catch {
    return undefined;
  }
}

/** A part of a line, which ends in a line break unless the runtime split it. */
function pieceOf(line: string): string {
  const cri = CRI.exec(line);
  if (cri) return line.slice(cri[0].length) + (cri[1] === "F" ? "\n" : "");
  return dockerLine(line) ?? `${line.replace(JOURNAL, "").replace(TIMESTAMP, "")}\n`;
}

export function unwrap(lines: string[]): string[] {
  return lines
    .map(pieceOf)
    .join("")
    .split("\n")
    .map((line) => line.slice(0, MAX_LINE_LENGTH).trimEnd())
    .filter((line) => line !== "" && !CHATTER.test(line));
}
