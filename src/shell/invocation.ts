// Reads a shell's own arguments.
import { posix } from "node:path";

/** `parameters` starts with `$0`. */
type Invocation = { script: string; parameters: string[] } | { file: string | undefined };

const SHELL = /^(?:a|ba|da|k|z)?sh$/;
const TAKES_VALUE = /^[-+][a-zA-Z]*[oO]$|^--(?:rcfile|init-file)$/;

export function isShell(file: string): boolean {
  return SHELL.test(posix.basename(file));
}

/** The `-c` script, or else the file that the shell is given. With neither, it reads standard input. */
export function invocationOf(args: string[]): Invocation {
  const first = args.findIndex((arg, index) => !/^[-+]/.test(arg) && !TAKES_VALUE.test(args[index - 1] ?? ""));
  const options = first < 0 ? args : args.slice(0, first);
  const has = (letter: string): boolean => options.some((each) => /^-[a-zA-Z]+$/.test(each) && each.includes(letter));
  const [operand, ...parameters] = args.slice(options.length);
  if (has("c") && operand !== undefined) return { script: operand, parameters };
  return { file: has("s") ? undefined : operand };
}
