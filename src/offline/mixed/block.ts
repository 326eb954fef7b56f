import type { Collection } from "../collection.ts";

export interface Place {
  file: string;
  line: number;
  /** The namespace in the command that came before. */
  namespace?: string;
}

export type Outcome =
  | { state: "read" }
  /** `problem` follows the file's name in a message. */
  | { state: "broken"; problem: string }
  /** It only began like a block of its kind. */
  | { state: "text"; lines: string[] };

/** A run of lines in one format. */
export interface Block {
  /** False for the first line that is not its own. `next` is the one after that. */
  accept(line: string, next: string): boolean;
  finish(into: Collection): Outcome;
}

export function indentOf(line: string): number {
  return line.length - line.trimStart().length;
}
