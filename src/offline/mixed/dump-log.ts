import type { Collection, LogOwner } from "../collection.ts";
import { Tail } from "../logs/tail.ts";
import { unwrap } from "../logs/unwrap.ts";
import { LABEL, NAME } from "../names.ts";
import type { Block, Outcome, Place } from "./block.ts";

const START = new RegExp(`^==== START logs for container (${LABEL}) of pod (${LABEL})/(${NAME}) ====$`);
const END = "==== END logs for container ";

export function opensDumpLog(line: string): boolean {
  return START.test(line);
}

/** One container's log, between the markers that `kubectl cluster-info dump` puts around it. */
export class DumpLog implements Block {
  private readonly tail = new Tail();
  private owner: LogOwner | undefined;
  private hasEnded = false;

  constructor(private readonly place: Place) {}

  accept(line: string): boolean {
    if (!this.owner) {
      const [, container, namespace, pod] = START.exec(line) ?? [];
      this.owner = structuredClone({ namespace, pod, container });
      return true;
    }
    if (this.hasEnded || opensDumpLog(line)) return false;
    // The marker follows on the same line if the log did not end with a line break.
    const end = line.indexOf(END);
    this.hasEnded = end !== -1;
    this.tail.push(this.hasEnded ? line.slice(0, end) : line);
    return true;
  }

  finish(into: Collection): Outcome {
    const { file, line } = this.place;
    const lines = unwrap(this.tail.lines());
    if (lines.length > 0) into.add(into.logs, { owner: this.owner ?? {}, file, line, isGiven: false, lines });
    if (!this.hasEnded) into.skip(file, `the log that begins at line ${line} is cut off`);
    return { state: "read" };
  }
}
