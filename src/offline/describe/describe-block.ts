import type { Collection } from "../collection.ts";
import { MAX_DESCRIPTION_LINES } from "../limits.ts";
import { looksLogged } from "../logs/trouble.ts";
import { type Block, indentOf, type Outcome, type Place } from "../mixed/block.ts";
import { readCommand } from "../mixed/commands.ts";
import { collectDescription, EVENT_ROW } from "./description.ts";
import { isField, splitJoined } from "./fields.ts";

const NAME = /^\s*Name:\s+[a-z0-9][\w.:-]{0,252}(?:$| (?=Namespace:|Roles:))/;
const SECOND_FIELD = /^\s*(?:Namespace|Roles|Labels|Priority|Node|Selector):|^Name: \S+ \w+:/;
const EVENTS_HEADER = /^(?:Type\s+Reason\s|-{4}\s)/;
/** The kubelet keeps at most 80 lines of a log as a termination message. */
const MAX_MESSAGE_LINES = 100;

export function opensDescription(line: string, next: string): boolean {
  return NAME.test(line) && (SECOND_FIELD.test(next) || SECOND_FIELD.test(line));
}

/** What `kubectl describe` printed for one object. */
export class DescribeBlock implements Block {
  private readonly lines: string[] = [];
  private indent = 0;
  private isInEvents = false;
  private isTerminated = false;
  private messageLinesLeft = 0;

  constructor(private readonly place: Place) {}

  accept(line: string, next: string): boolean {
    if (this.lines.length === 0) this.indent = indentOf(line);
    else if (this.lines.length >= MAX_DESCRIPTION_LINES || !this.belongs(line, next)) return false;
    for (const part of splitJoined(line)) {
      const text = part.trim();
      this.isInEvents ||= text.startsWith("Events:") && indentOf(part) <= this.indent;
      if (/^(?:Last )?State:/.test(text)) this.isTerminated = text.endsWith("Terminated");
      if (this.isTerminated && text.startsWith("Message:")) this.messageLinesLeft = MAX_MESSAGE_LINES;
      else this.messageLinesLeft = text.startsWith("Exit Code:") ? 0 : this.messageLinesLeft - 1;
      this.lines.push(part);
    }
    return true;
  }

  private belongs(line: string, next: string): boolean {
    // The lines of a termination message are not indented.
    if (line === "" || this.messageLinesLeft > 0) return true;
    const text = line.trimStart();
    const followsGap = this.lines.at(-1) === "";
    const isIndented = indentOf(line) > this.indent;
    if (this.isInEvents) return EVENT_ROW.test(text) || EVENTS_HEADER.test(text) || (isIndented && !followsGap);
    if (isIndented) return true;
    if (opensDescription(line, next) || readCommand(line) || looksLogged(line))
      return isField(line) && !NAME.test(line);
    return !followsGap || isField(line) || isField(splitJoined(line)[0] ?? "");
  }

  finish(into: Collection): Outcome {
    return collectDescription(this.lines, this.place, into);
  }
}
