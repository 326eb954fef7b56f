import { type Level, levelOf } from "./line.ts";
import * as phrases from "./phrases.ts";

/** One thing that a program said, which may run over several lines. */
export interface Message {
  /** "plain" has no level and no word of trouble. */
  level: Level | "plain";
  /** Whether the level was logged or comes with an exception, and was not guessed from the words. */
  stated: boolean;
  /** Without stack frames. */
  lines: string[];
  /** Python prints the first of its chained exceptions first; the others print theirs last. */
  traceback: boolean;
}

export const MAX_LINE_LENGTH = 1000;
/** Beyond this, lines without a level are no longer taken for part of the error above them. */
const MAX_LOOSE_LINES = 12;

export function toMessages(log: string[]): Message[] {
  const messages: Message[] = [];
  let chained = false;
  for (const line of withoutScaffolding(log)) {
    const current = messages.at(-1);
    if (phrases.PYTHON_CHAIN.test(line)) chained = true;
    else if (phrases.TRACEBACK.test(line)) {
      if (!chained || !current?.traceback) messages.push({ level: "error", stated: true, lines: [], traceback: true });
      chained = true;
    } else {
      if (current && (chained || continues(current, line))) append(current.lines, line);
      else messages.push(begin(line));
      chained = false;
    }
  }
  return messages.filter(({ lines }) => lines.length > 0);
}

/** The innermost cause first. */
export function byDepth({ lines, traceback }: Message): string[] {
  if (traceback) return lines;
  const innermost = lines.findLastIndex((line) => phrases.SEQUEL.test(line));
  return innermost < 0 ? lines : [...lines.slice(innermost), ...lines.slice(0, innermost).reverse()];
}

/** A line that ends in a colon only introduces the next, so the two are read and quoted together. */
function append(lines: string[], line: string): void {
  const before = lines.at(-1);
  if (before?.endsWith(":")) lines[lines.length - 1] = `${before} ${line.trim()}`.slice(0, MAX_LINE_LENGTH);
  lines.push(line);
}

function withoutScaffolding(log: string[]): string[] {
  let inUsage = false;
  return log.filter((line, index) => {
    if (inUsage && phrases.USAGE_BODY.test(line)) return false;
    inUsage = phrases.USAGE.test(line) || (inUsage && !phrases.COMPLAINT.test(line));
    const isSourceLine = phrases.PYTHON_FRAME.test(log[index - 1] ?? "") && /^\s/.test(line);
    if (isSourceLine && !phrases.EXCEPTION.test(line)) return false;
    if (!/\s/.test(line) && phrases.GO_FRAME.test(log[index + 1] ?? "")) return false;
    return !phrases.PYTHON_FRAME.test(line) && !phrases.SCAFFOLDING.some((pattern) => pattern.test(line));
  });
}

function continues({ level, stated, lines }: Message, line: string): boolean {
  const isFailure = level === "fatal" || level === "error";
  if (phrases.SEQUEL.test(line)) return isFailure || level === "warning";
  if (levelOf(line)) return false;
  if (/^\s/.test(line) && level !== "plain") return isFailure || !phrases.EXCEPTION.test(line);
  if (level === "warning") return lines.length === 1 && phrases.JAVA_EXCEPTION.test(line);
  if (!isFailure || !stated || lines.length > MAX_LOOSE_LINES || isProgress(line)) return false;
  // A line with a time of its own is a new message, and so is a second exception.
  return !/^\[?\d{2,4}[-/:]\d\d/.test(line) && !(phrases.EXCEPTION.test(line) && lines.some(isException));
}

function begin(line: string): Message {
  const stated = levelOf(line) ?? (isException(line) ? "error" : undefined);
  const level = stated ?? guessLevel(line);
  const goesOn = level === "error" && phrases.SHRUG.test(line);
  return { level: goesOn ? "warning" : level, stated: stated !== undefined, lines: [line], traceback: false };
}

function guessLevel(line: string): Message["level"] {
  if (phrases.COMPLAINT.test(line)) return "error";
  return isProgress(line) ? "info" : "plain";
}

function isProgress(line: string): boolean {
  return phrases.SUCCESS.test(line) && !phrases.COMPLAINT.test(line) && !/\balready\b/i.test(line);
}

function isException(line: string): boolean {
  return phrases.EXCEPTION.test(line);
}
