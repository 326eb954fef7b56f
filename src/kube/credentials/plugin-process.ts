import { spawn } from "node:child_process";
import { isatty } from "node:tty";
import type { ExecEntry } from "../kubeconfig/entries.ts";

const STDIN = 0;
const STDERR = 2;
/** With no terminal, nobody is there to end a plugin that hangs. */
const UNATTENDED_MS = 120_000;
const MAX_OUTPUT_BYTES = 1024 * 1024;

let running = 0;

/** A plugin shares standard error, where other output would bury its prompt. */
export function isPluginRunning(): boolean {
  return running > 0;
}

export function isInteractive(exec: ExecEntry): boolean {
  const hasTerminal = isatty(STDIN);
  if (exec.interactiveMode === "Always" && !hasTerminal)
    throw pluginError(exec, "needs a terminal on standard input, since its interactiveMode is Always");
  return hasTerminal && exec.interactiveMode !== "Never";
}

export function pluginError({ command }: ExecEntry, problem: string): Error {
  return new Error(`the credential plugin ${command} ${problem}`);
}

/** Resolves with its standard output. */
export function runPlugin(exec: ExecEntry, env: NodeJS.ProcessEnv, interactive: boolean): Promise<string> {
  const child = spawn(exec.command, exec.args, { env, stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"] });
  const kill = (): void => void child.kill("SIGKILL");
  let timer: NodeJS.Timeout | undefined;
  running++;
  process.once("exit", kill);
  return new Promise<string>((resolve, reject) => {
    const fail = (problem: string): void => reject(pluginError(exec, problem));
    // A plugin that reads no input may still wait for a login in a browser.
    if (!isatty(STDIN) && !isatty(STDERR))
      timer = setTimeout(fail, UNATTENDED_MS, `did not finish within ${UNATTENDED_MS / 1000} s`);
    let output = "";
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      output += chunk;
      if (output.length > MAX_OUTPUT_BYTES) fail(`printed more than ${MAX_OUTPUT_BYTES} bytes`);
    });
    child.on("error", ({ code }: NodeJS.ErrnoException) => {
      const hint = exec.installHint?.replace(/[^\P{Cc}\n\t]/gu, "").trim();
      fail(code === "ENOENT" ? `is not installed${hint ? `\n${hint}` : ""}` : `cannot be started (${code})`);
    });
    child.on("close", (code, signal) => {
      if (code === 0) resolve(output);
      else fail(signal ? `was ended by ${signal}` : `failed with exit code ${code}`);
    });
  }).finally(() => {
    running--;
    clearTimeout(timer);
    process.off("exit", kill);
    kill();
    child.stdout.destroy();
  });
}
