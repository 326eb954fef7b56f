import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import type { V1PolicyRule } from "@kubernetes/client-node";
import { isolatedEnvironment } from "../cluster/environment.ts";
import { type Cluster, eventually, freePort } from "../cluster/index.ts";
import { AUTO_RULES, accountWith, OPERATOR_NAMESPACE } from "./rights.ts";

export const PODMEND = fileURLToPath(new URL("../../dist/podmend.mjs", import.meta.url));
const CRDS = fileURLToPath(new URL("../../crds", import.meta.url));

export interface OperatorOptions {
  /** The name of its service account, under which the audit log has its requests. */
  account?: string;
  rules?: V1PolicyRule[];
  flags?: string[];
  /** From a registry's name to the `HOST:PORT` that serves it. */
  mirrors?: Record<string, string>;
  /** For Node itself. */
  nodeFlags?: string[];
  /** Where it finds the API server. */
  server?: string;
  /** Another build than today's. */
  bundle?: string;
}

/** Nothing of the user's own: no kubeconfig, no Docker configuration, no proxy. */
export const environmentIn = (home: string) => ({ ...isolatedEnvironment(), HOME: home, DOCKER_CONFIG: home });

/** The built bundle, as a process of its own with a service account of its own. */
export class OperatorProcess {
  readonly log: string[] = [];
  startedAt = 0;
  private child?: ChildProcess;

  constructor(
    private readonly cluster: Cluster,
    private readonly args: string[],
    readonly endpoints: string,
    readonly user: string,
  ) {}

  get isRunning(): boolean {
    return this.child?.exitCode === null && this.child.signalCode === null;
  }

  get pid(): number {
    return this.child?.pid ?? 0;
  }

  get exitCode(): number | null | undefined {
    return this.child?.exitCode;
  }

  async start(): Promise<void> {
    this.startedAt = Date.now();
    const child = spawn(process.execPath, this.args, {
      env: environmentIn(this.cluster.stateDir),
    });
    this.child = child;
    for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", (line) => this.keep(line));
    await eventually("the operator is ready", async () => {
      const isReady = this.isRunning && (await fetch(`${this.endpoints}/readyz`)).ok;
      if (!isReady) throw new Error(this.log.join("\n"));
    });
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    if (this.isRunning && this.child?.kill(signal)) await once(this.child, "exit");
  }

  /** Sends a signal that does not end it, such as SIGSTOP. */
  signal(signal: NodeJS.Signals): void {
    this.child?.kill(signal);
  }

  private keep(line: string): void {
    this.log.push(line);
    if (process.env.PODMEND_TEST_LOG) appendFileSync(process.env.PODMEND_TEST_LOG, `${line}\n`);
  }
}

export async function installCrds(cluster: Cluster, folder = CRDS): Promise<void> {
  await cluster.kubectl(["apply", "-f", folder]);
  await eventually("the CRDs are served", () => cluster.api("GET", "/apis/podmend.dev/v1alpha1/remediationpolicies"));
  await eventually("the CRDs are served", () => cluster.api("GET", "/apis/podmend.dev/v1alpha1/remediations"));
}

export async function startOperator(cluster: Cluster, options: OperatorOptions = {}): Promise<OperatorProcess> {
  const { account = "podmend", rules = AUTO_RULES } = options;
  await Promise.all([installCrds(cluster), cluster.createNamespace(OPERATOR_NAMESPACE)]);
  await cluster.apply(...accountWith(account, rules));
  return runOperator(cluster, options);
}

/** Starts the process alone. Its CRDs, its service account and that account's rights must be installed. */
export async function runOperator(
  cluster: Cluster,
  options: Omit<OperatorOptions, "rules"> = {},
): Promise<OperatorProcess> {
  const { account = "podmend", bundle = PODMEND, flags = [], nodeFlags = [], mirrors = {}, server } = options;
  // Every registry is mirrored, so that no name in a test can lead anywhere else.
  const hosts = Object.entries({ "*": cluster.registry, ...mirrors });
  const registries = join(cluster.stateDir, `registries-${account}.yaml`);
  await writeFile(
    registries,
    JSON.stringify({
      mirrors: Object.fromEntries(hosts.map(([name, host]) => [name, { endpoint: [`http://${host}`] }])),
    }),
  );
  const address = `127.0.0.1:${await freePort()}`;
  const args = [
    ...nodeFlags,
    bundle,
    "run",
    `--kubeconfig=${await cluster.kubeconfigFor(OPERATOR_NAMESPACE, account, { server })}`,
    `--metrics-address=${address}`,
    `--registries-config=${registries}`,
    "--disable-default-registry-endpoint",
    ...flags,
  ];
  const operator = new OperatorProcess(
    cluster,
    args,
    `http://${address}`,
    `system:serviceaccount:${OPERATOR_NAMESPACE}:${account}`,
  );
  await operator.start();
  return operator;
}
