import { type ChildProcess, fork, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { commandEnvironment, isolatedEnvironment } from "./environment.ts";
import { NotServed } from "./install/debian.ts";
import { UnfitHost } from "./install/host.ts";
import { installPrograms } from "./install/programs.ts";
import type { ClusterOrder, ClusterReady, CommandStarted } from "./keeper.ts";
import { exitOf, hasExited, messageOf, signalGroup } from "./processes.ts";
import { findKubeletObstacle, inNetworkOf } from "./real/namespaces.ts";

const INTERRUPTS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** How long an interrupted command has to tidy up. */
const GRACE_MS = 10_000;
/** The usual exit code of a skipped test. `.ci/containerd2` looks for it. */
const EXIT_NOT_SERVED = 77;

const isCI = () => process.env.CI === "true";
const say = (line: string) => console.error(line);
const exitCodeFor = (signal: NodeJS.Signals) => 128 + constants.signals[signal];

/**
 * Starts the shared cluster, runs the command `argv` in its network and removes the cluster again, whatever happens.
 * Resolves with the command's exit code, or with 1 after saying why there is no cluster. On a host that cannot run one,
 * `withoutCluster` is given the reason and takes the command's place, except in CI.
 */
export async function runInCluster(
  argv: string[],
  withoutCluster?: (reason: string) => number | Promise<number>,
): Promise<number> {
  try {
    const programs = await installPrograms(say);
    return await runWithKeeper({ programs, realKubelet: await canRunKubelet() }, argv);
  } catch (error) {
    if (error instanceof UnfitHost && withoutCluster && !isCI()) return withoutCluster(error.message);
    say(messageOf(error));
    return error instanceof NotServed ? EXIT_NOT_SERVED : 1;
  }
}

async function canRunKubelet(): Promise<boolean> {
  if (process.env.PODMEND_TEST_SIMULATED === "1") return false;
  const obstacle = await findKubeletObstacle();
  if (!obstacle) return true;
  if (isCI()) throw new Error(`CI must test on the real kubelet, which cannot run: ${obstacle}.`);
  say(`Using a simulated node in place of the real kubelet: ${obstacle}.`);
  return false;
}

async function runWithKeeper(order: ClusterOrder, argv: string[]): Promise<number> {
  // Only the first signal counts: under npm, one Ctrl-C arrives twice.
  const { promise: interrupted, stopListening } = firstInterrupt();
  const startedAt = Date.now();
  const keeper = fork(new URL("keeper.ts", import.meta.url), [JSON.stringify(order)], {
    execArgv: ["--import", import.meta.resolve("tsx")],
    env: isolatedEnvironment(),
    detached: true,
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  try {
    const ready = once(keeper, "message").then(([message]) => message as ClusterReady);
    const outcome = await Promise.race([ready, interrupted, exitOf(keeper)]);
    if (typeof outcome === "string") return exitCodeFor(outcome);
    if (!outcome) {
      const hint = order.realKubelet ? " PODMEND_TEST_SIMULATED=1 starts it without the real kubelet." : "";
      throw new Error(`The test cluster did not start.${hint}`);
    }
    const seconds = ((Date.now() - startedAt) / 1000).toFixed(1);
    say(`Test cluster ready in ${seconds} s (${order.realKubelet ? "real kubelet" : "simulated node"}).`);
    const command = order.realKubelet ? inNetworkOf(outcome.pid, argv) : argv;
    return await runCommand(command, outcome.stateDir, keeper, interrupted);
  } finally {
    if (keeper.connected) keeper.disconnect();
    await exitOf(keeper);
    stopListening();
  }
}

async function runCommand(
  [program = "", ...args]: string[],
  stateDir: string,
  keeper: ChildProcess,
  interrupted: Promise<NodeJS.Signals>,
): Promise<number> {
  // In a process group of its own, so that whatever it leaves running can be ended with it.
  const command = spawn(program, args, { env: commandEnvironment(stateDir), stdio: "inherit", detached: true });
  await once(command, "spawn");
  const commandGroup = command.pid as number;
  keeper.send({ commandGroup } satisfies CommandStarted);

  const signal = await Promise.race([interrupted, exitOf(command), exitOf(keeper)]);
  if (signal) {
    signalGroup(commandGroup, signal);
    const timer = setTimeout(() => signalGroup(commandGroup, "SIGKILL"), GRACE_MS);
    await exitOf(command);
    clearTimeout(timer);
    return exitCodeFor(signal);
  }
  if (hasExited(keeper) || !hasExited(command)) {
    signalGroup(commandGroup, "SIGKILL");
    throw new Error("The test cluster stopped unexpectedly.");
  }
  return command.signalCode ? exitCodeFor(command.signalCode) : (command.exitCode ?? 1);
}

function firstInterrupt(): { promise: Promise<NodeJS.Signals>; stopListening: () => void } {
  let listener: (signal: NodeJS.Signals) => void;
  const promise = new Promise<NodeJS.Signals>((resolve) => {
    listener = resolve;
    for (const signal of INTERRUPTS) process.on(signal, listener);
  });
  return {
    promise,
    stopListening() {
      for (const signal of INTERRUPTS) process.off(signal, listener);
    },
  };
}
