import { relative } from "node:path";
import { createVitest, parseCLI, startVitest } from "vitest/node";

const NEEDS_NO_CLUSTER = "unit";

/** Runs those of the tests that vitest's `args` select which need no cluster, then names the rest and gives `reason`. */
export async function runWithoutCluster(args: string[], reason: string): Promise<number> {
  const { filter, options } = parseCLI(["vitest", "run", ...args]);
  const selector = await createVitest("test", { ...options, watch: false });
  const selected = await selector.globTestSpecifications(filter).finally(() => selector.close());
  const skipped = selected
    .filter(({ project }) => project.name !== NEEDS_NO_CLUSTER)
    .map(({ moduleId }) => relative(".", moduleId));

  const canRunSome = skipped.length < selected.length;
  if (canRunSome) {
    console.error("This host cannot run the test cluster, so only the tests that need none are run.");
    await (await startVitest("test", filter, { ...options, project: [NEEDS_NO_CLUSTER] })).close();
  }
  if (skipped.length > 0) {
    console.error(["Skipped, for want of the test cluster:", ...skipped.toSorted()].join("\n  "));
    console.error(reason);
  }
  if (selected.length === 0) console.error("No test file matches.");
  // vitest reports a failed test through the exit code.
  return canRunSome ? Number(process.exitCode ?? 0) : 1;
}
