import { MAX_LOG_LINES } from "../limits.ts";

/** The last lines of a log, however long it is. */
export class Tail {
  private kept: string[] = [];

  push(line: string): void {
    if (line === "") return;
    this.kept.push(line);
    if (this.kept.length >= 2 * MAX_LOG_LINES) this.kept = this.kept.slice(-MAX_LOG_LINES);
  }

  /** Copies, since a slice of a string keeps alive the whole chunk that it was cut from. */
  lines(): string[] {
    return structuredClone(this.kept.slice(-MAX_LOG_LINES));
  }
}
