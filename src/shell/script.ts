// Splits a shell script into commands and words, and marks what only running it could tell.

/** Stands for text that is not known. No real argument can hold a NUL. */
export const UNKNOWN = "\0";
/** Unknown text outside quotes, which the shell may split into any number of words. */
export const UNKNOWN_WORDS = `${UNKNOWN}*`;

/** The reserved words that may stand before a command. */
export const KEYWORD = /^(?:if|then|elif|else|while|until|do|time|[!{])$/;

type Variables = (name: string) => string | undefined;

const HERE_DOCUMENT = /<<-?[ \t]*["'\\]?(\w+)\b["']?([^\n]*)\n(?:[^\n]*\n)*?\t*\1(?=\n|$)/g;
const SUBSTITUTION = /\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`/g;
// Each \b keeps a name from being split in many ways, which on a quote that is never closed would take for ever.
const EXPANSION = `${/\$\w+\b|\$[@*#?!$-]|\$\{[^{}]*\}/.source}|${SUBSTITUTION.source}`;
const IN_QUOTES = new RegExp(String.raw`\\[\n$\`"\\]|${EXPANSION}`, "g");
const TOKEN = new RegExp(
  [
    String.raw`(?<comment>(?<![^\s;&|(])#[^\n]*)`,
    String.raw`(?<redirection>(?:(?<!\S)\d|&)?[<>]+&?[ \t]*)`,
    String.raw`(?<separator>;;|\([ \t]*\)|[;&|()\n])`,
    String.raw`(?<blank>[ \t\r]+)`,
    "'(?<single>[^']*)'",
    String.raw`"(?<double>(?:\\[^]|${EXPANSION}|[^"\\$\`]|\$(?![\w({@*#?!$-]))*)"`,
    String.raw`\\(?<escaped>[^])`,
    `(?<expansion>${EXPANSION})`,
    String.raw`(?<plain>[^'"\`$]|\$(?![({]))`,
  ].join("|"),
  "y",
);

function valueOf(expansion: string, variables: Variables): string | undefined {
  const [, bare, braced] = /^\$(?:(\w+)|\{(\w+)\})$/.exec(expansion) ?? [];
  const name = bare ?? braced;
  return name === undefined ? undefined : variables(name);
}

function unquote(text: string, variables: Variables): string {
  return text.replace(IN_QUOTES, (found) => {
    if (found.startsWith("\\")) return found === "\\\n" ? "" : found.slice(1);
    return /^\$\{?@/.test(found) ? UNKNOWN_WORDS : (valueOf(found, variables) ?? UNKNOWN);
  });
}

interface Script {
  /** Its simple commands, in order, without the patterns of a `case` and the heads of functions. */
  commands: string[][];
  /** The names of the functions that it defines. */
  functions: Set<string>;
  /** The scripts of the command substitutions that it runs. */
  substitutions: string[];
}

class Commands {
  readonly all: string[][] = [];
  readonly functions = new Set<string>();
  /** The next word names the file of a redirection. */
  skipsWord = false;
  private words: string[] = [];
  private word: string | undefined;
  /** Between a `case`'s `in` or `;;` and the next `)`. */
  private isInPattern = false;
  /** Between `[[` and `]]`, where `&&`, `||` and parentheses end no command. */
  private isInTest = false;

  append(text: string): void {
    this.word = (this.word ?? "") + text;
  }

  appendWords(words: string[], { keepsEmpty }: { keepsEmpty: boolean }): void {
    for (const [index, part] of words.entries()) {
      if (index > 0) this.endWord();
      if (part || keepsEmpty) this.append(part);
    }
  }

  endWord(): void {
    const { word, words } = this;
    if (word === undefined) return;
    if (word === "[[" && words.every((each) => KEYWORD.test(each))) this.isInTest = true;
    if (word === "]]") this.isInTest = false;
    if (word === "esac" && words.length === 0) this.isInPattern = false;
    if (!this.skipsWord && !this.isInPattern) words.push(word);
    if (word === "in" && words.at(-3) === "case" && words.slice(0, -3).every((each) => KEYWORD.test(each))) {
      this.isInPattern = true;
      this.push();
    }
    this.word = undefined;
    this.skipsWord = false;
  }

  endCommand(separator: string): void {
    this.endWord();
    this.skipsWord = false;
    if (this.isInTest && /^[&|()]/.test(separator)) return;
    this.isInTest = false;
    const isFunctionHead =
      separator.startsWith("(") && separator.length > 1 && this.words.at(-1)?.includes("=") === false;
    if (this.words[0] === "function") this.functions.add(this.words.splice(0, 2)[1] ?? "");
    else if (isFunctionHead) this.functions.add(this.words.pop() ?? "");
    if (separator === ";;" || separator === ")") this.isInPattern = separator === ";;";
    this.push();
  }

  private push(): void {
    if (this.words.length > 0) this.all.push(this.words);
    this.words = [];
  }
}

/**
 * Undefined if the script cannot be read, as with a quote that is never closed. `parameters` are the words of `"$@"`,
 * where they are known.
 */
export function parseScript(script: string, variables: Variables, parameters?: string[]): Script | undefined {
  const text = script.replace(HERE_DOCUMENT, "$2");
  const commands = new Commands();
  const substitutions: string[] = [];
  const token = new RegExp(TOKEN);
  while (token.lastIndex < text.length) {
    const found = token.exec(text)?.groups;
    if (!found) return undefined;
    const expanded = found.expansion ?? found.double ?? "";
    substitutions.push(...innerScripts(expanded.replace(/\\[\\$`]/g, "_")));
    if (found.separator) commands.endCommand(found.separator);
    else if (found.blank || found.redirection) commands.endWord();
    else if (parameters && /^\$(?:@|\{@\})$/.test(expanded)) commands.appendWords(parameters, { keepsEmpty: true });
    else if (found.expansion)
      commands.appendWords((valueOf(found.expansion, variables) ?? UNKNOWN_WORDS).split(/\s+/), { keepsEmpty: false });
    else if (found.double !== undefined) commands.append(unquote(found.double, variables));
    else if (!found.comment && found.escaped !== "\n")
      commands.append(found.single ?? found.escaped ?? found.plain ?? "");
    if (found.redirection) commands.skipsWord = true;
  }
  commands.endCommand("\n");
  return { commands: commands.all, functions: commands.functions, substitutions };
}

function innerScripts(text: string): string[] {
  return [...text.matchAll(SUBSTITUTION)]
    .map(([found]) => found.slice(found.startsWith("$") ? 2 : 1, -1))
    .filter((inner) => !/^\([^()`]*\)$/.test(inner)); // Arithmetic runs nothing.
}

/** Whatever looks like a command substitution, even in quotes or a here-document. Undefined if one cannot be read. */
export function substitutionsIn(script: string): string[] | undefined {
  return /\$\(|`/.test(script.replace(SUBSTITUTION, "")) ? undefined : innerScripts(script);
}
