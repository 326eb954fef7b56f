import { Composer, CST, Lexer, Parser } from "yaml";
import { MAX_ALIASES, MAX_DEPTH } from "../limits.ts";

export type ParsedYaml =
  | { value: unknown }
  /** The reason never quotes the text, which may hold secrets. */
  | { error: string; position: number }
  | { overLimit: string };

const TOO_MANY_ALIASES = { overLimit: `expands more than ${MAX_ALIASES} aliases` };

/** The limits are checked token by token, before the parser's recursion or its aliases can cost anything. */
export function parseYaml(text: string): ParsedYaml {
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let aliases = 0;
  for (const lexeme of new Lexer().lex(text)) {
    tokens.push(...parser.next(lexeme));
    if (parser.stack.length > MAX_DEPTH) return { overLimit: `is nested more than ${MAX_DEPTH} levels deep` };
    if (CST.tokenType(lexeme) === "alias" && ++aliases > MAX_ALIASES) return TOO_MANY_ALIASES;
  }
  tokens.push(...parser.end());
  const [document] = new Composer({ uniqueKeys: false, merge: true, logLevel: "silent" }).compose(tokens, true);
  const [error] = document?.errors ?? [];
  if (error) return { error: error.code.toLowerCase().replaceAll("_", " "), position: error.pos[0] };
  try {
    return { value: document?.toJS({ maxAliasCount: MAX_ALIASES }) };
  } catch (failure) {
    if (String(failure).includes("Excessive alias count")) return TOO_MANY_ALIASES;
    return { error: "an alias or merge that cannot be resolved", position: Math.max(0, text.search(/[ []\*|<<:/)) };
  }
}
