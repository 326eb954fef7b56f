import type { LogOwner, SavedLog } from "../content.ts";
import { MAX_LOGS_PER_FILE, MAX_PROSE_LINES } from "../limits.ts";
import { isAnnouncement, LogStreams } from "../logs.ts";
import { type Command, readQuotedCommand } from "./commands.ts";
import {
  isByline,
  isMachineMade,
  isSentence,
  isSourceCode,
  isSurelyProse,
  quotedErrors,
  showsTrouble,
} from "./prose.ts";

interface OpenBlock {
  streams: LogStreams;
  owner: LogOwner | undefined;
  line: number;
  isMachineMade: boolean;
}

/** Splits the free text of a report into prose, which it drops, and blocks of output. */
export class LogBlocks {
  /** Set once the text has shown itself to be more than a log. */
  isReport = false;
  isFenced = false;
  /** Set when there were more logs than are kept. */
  overflowed = false;
  /** The namespace in the last command. */
  namespace: string | undefined;
  private readonly blocks: OpenBlock[] = [];
  private open: OpenBlock | undefined;
  private owner: LogOwner | undefined;
  private previous: "gap" | "prose" | "command" | "output" = "gap";
  private proseSinceCommand = 0;
  private proseLines = 0;

  constructor(private readonly file: string) {}

  get isPastProse(): boolean {
    return this.proseLines >= MAX_PROSE_LINES;
  }

  /** Something other than free text comes next. */
  interrupt(): void {
    if (this.open) this.owner = undefined;
    this.open = undefined;
    this.previous = "gap";
  }

  command(command: Command, line: number): void {
    this.interrupt();
    this.isReport = true;
    this.owner = command.logOf;
    this.namespace = command.namespace;
    this.proseSinceCommand = 0;
    this.previous = "command";
    if (command.output) this.output(command.output, line);
  }

  /** A fence that names a language always opens, so that one left unclosed does not turn all later ones around. */
  fence(hasLanguage: boolean): void {
    this.interrupt();
    this.isReport = true;
    this.isFenced = hasLanguage || !this.isFenced;
  }

  text(text: string, line: number): void {
    if (text === "") this.previous = "gap";
    else if (!this.isPastProse && this.isProse(text)) this.prose(text, line);
    else this.output(text, line);
  }

  private isProse(text: string): boolean {
    const isOutput = this.open?.isMachineMade === true || this.owner !== undefined;
    const goesOn = this.previous === "command" || (this.previous === "output" && (isOutput || this.isFenced));
    if (goesOn ? isByline(text) : isSurelyProse(text)) {
      this.isReport = true;
      this.isFenced = false;
      return true;
    }
    if (goesOn || this.isFenced || this.previous === "output" || isAnnouncement(text)) return false;
    if (this.previous === "prose") return !isMachineMade(text.trim()) && (isSentence(text) || !showsTrouble(text));
    // Programs explain themselves in sentences too.
    return isSentence(text) && !(isOutput && showsTrouble(text));
  }

  private prose(text: string, line: number): void {
    this.proseLines++;
    this.interrupt();
    for (const error of quotedErrors(text)) {
      this.output(error, line);
      this.interrupt();
    }
    const command = readQuotedCommand(text);
    if (command) this.command(command, line);
    // One line may introduce a command's output. After more, what follows is something else.
    else if (++this.proseSinceCommand > 1) this.owner = this.namespace = undefined;
    this.previous = "prose";
  }

  private output(text: string, line: number): void {
    if (!this.open) {
      this.open = { streams: new LogStreams(), owner: this.owner, line, isMachineMade: false };
      this.blocks.push(this.open);
      if (this.blocks.length > 2 * MAX_LOGS_PER_FILE) {
        this.blocks.splice(MAX_LOGS_PER_FILE, 1);
        this.overflowed = true;
      }
    }
    if (!this.isPastProse) this.open.isMachineMade ||= isMachineMade(text);
    this.open.streams.push(text);
    this.previous = "output";
  }

  finish(): SavedLog[] {
    const { file } = this;
    this.overflowed ||= this.blocks.some(({ streams }) => streams.overflowed);
    return this.blocks
      .flatMap(({ streams, owner, line }) =>
        streams.finish(owner).map((log) => ({ ...log, file, line, isGiven: false })),
      )
      .filter(({ lines }) => !isSourceCode(lines));
  }
}
