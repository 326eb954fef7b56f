import type { Command } from "commander";
import { KubeClient } from "../../kube/client.ts";
import { ConfigError } from "../../kube/errors.ts";
import type { Platform } from "../../model/image.ts";
import { RegistryClient } from "../../registry/client.ts";
import { formatPlatform } from "../../registry/platform.ts";
import {
  addClusterFlags,
  addRegistryFlags,
  type ClusterFlags,
  clusterOf,
  collect,
  type RegistryFlags,
  registrySettingsOf,
} from "../flags.ts";
import { addOutputFlag, type OutputFlags, plain, printReportAs } from "../output.ts";
import { Progress } from "../progress.ts";
import { UsageError } from "../usage-error.ts";
import { stockOfCluster, surroundingsIn } from "../../archscan/cluster.ts";
import { describePaths, stockOfManifests } from "../../archscan/manifests/index.ts";
import { targetPlatform } from "../../archscan/platform.ts";
import { Registries } from "../../archscan/registries.ts";
import { reportOf } from "../../archscan/report.ts";
import { AT_ONCE, scan } from "../../archscan/scan.ts";
import type { Surroundings } from "../../archscan/surroundings.ts";
import { scanText } from "./text.ts";
import type { Stock } from "../../archscan/use.ts";

interface ScanFlags extends ClusterFlags, RegistryFlags, OutputFlags {
  platform?: string[];
  namespace?: string;
  allNamespaces?: boolean;
  filename?: string[];
  failOnKeptOff?: boolean;
  rateLimitWait: string;
}

interface Input {
  scope: string;
  read(platform: Platform): Promise<Stock & { surroundings: Surroundings }>;
  close?(): void;
}

function filesInput(paths: string[], { namespace }: ScanFlags): Input {
  return {
    scope: describePaths(paths),
    read: (platform) => stockOfManifests({ paths, stdin: process.stdin, namespace }, platform),
  };
}

function clusterInput(flags: ScanFlags): Input {
  const { config, namespace: current } = clusterOf(flags);
  const namespace = flags.allNamespaces ? undefined : flags.namespace || current;
  const kube = new KubeClient(config);
  return {
    scope: namespace
      ? `namespace ${namespace}${flags.namespace ? "" : " (the current one; -A scans all)"}`
      : "all namespaces",
    async read(platform) {
      const surroundings = await surroundingsIn(kube);
      return { ...(await stockOfCluster(kube, surroundings, platform, namespace)), surroundings };
    },
    close: () => kube.close(),
  };
}

function patienceOf({ rateLimitWait }: ScanFlags): number {
  if (/^\d{1,6}$/.test(rateLimitWait)) return Number(rateLimitWait) * 1000;
  throw new UsageError(`--rate-limit-wait takes a whole number of seconds, not "${rateLimitWait}"`);
}

async function archScan(flags: ScanFlags): Promise<void> {
  const platform = targetPlatform(flags.platform);
  const patienceMs = patienceOf(flags);
  const settings = await registrySettingsOf(flags);
  const input = flags.filename ? filesInput(flags.filename, flags) : clusterInput(flags);
  const client = new RegistryClient({ settings, limits: { concurrentLayers: AT_ONCE } });
  const progress = new Progress(process.stderr);
  const onWait = (registry: string, waitMs: number): void =>
    progress.say(`${registry} is rate-limiting requests: waiting ${Math.ceil(waitMs / 1000)} s`);
  try {
    progress.say(`Reading the workloads in ${input.scope}`);
    const { uses, unchecked, surroundings } = await input.read(platform);
    const registries = new Registries({ client, settings, patienceMs, onWait });
    const results = await scan(uses, { platform, surroundings, registries, progress });
    const { failOnKeptOff = false } = flags;
    const report = reportOf(results, unchecked, {
      platform: formatPlatform(platform),
      scope: input.scope,
      failOnKeptOff,
    });
    printReportAs(report, flags, (terminal) => scanText(report, terminal));
  } finally {
    client.close();
    input.close?.();
  }
}

export function addArchScanCommand(program: Command): void {
  const command = program
    .command("arch-scan")
    .description("say which workloads would break on another platform, and what to use instead; changes nothing")
    .option("--platform <os/arch>", "the platform to scan for, such as linux/arm64 or linux/arm/v7 (required)", collect)
    .option("-n, --namespace <name>", "the namespace to scan (default: the context's)")
    .option("-A, --all-namespaces", "scan the whole cluster")
    .option(
      "-f, --filename <file>",
      "manifests to scan instead of a cluster: a file, a folder, or - for standard input (repeatable)",
      collect,
    )
    .option("--fail-on-kept-off", "count a workload whose nodeSelector or affinity excludes the platform as a finding")
    .option("--rate-limit-wait <seconds>", "how long to wait, in all, for a registry that is rate-limiting", "60")
    .action((flags: ScanFlags) =>
      archScan(flags).catch((error: unknown) => {
        // Errors quote the names of files and objects.
        if (error instanceof Error && !(error instanceof ConfigError)) error.message = plain(error.message);
        throw error;
      }),
    );
  addOutputFlag(command);
  addClusterFlags(command);
  addRegistryFlags(command);
}
