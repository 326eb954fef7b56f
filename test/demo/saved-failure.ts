import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
/** What kubectl printed on the test cluster for the workload that `image-repair.ts` breaks. */
const SAVED = "test/demo/saved-failure.txt";
/** The exit code of `podmend diagnose` when it has a finding. */
const FOUND = 1;

/** The demo for a host that cannot run the cluster, for the `reason` given. */
export function showSavedFailure(reason: string): number {
  const args = ["diagnose", "-f", SAVED];
  console.log("This host cannot run the demo's cluster, so podmend reads kubectl's saved output for a crashing pod.");
  console.log(`\n$ podmend ${args.join(" ")}`);
  const { status, stdout, stderr } = spawnSync(process.execPath, ["dist/podmend.mjs", ...args], {
    cwd: ROOT,
    encoding: "utf8",
  });
  console.log(stdout + stderr);
  console.log(`The full demo breaks this workload on the test cluster, and podmend repairs it.\n${reason}`);
  // Node also exits with 1 when it cannot start the program.
  return status === FOUND && stdout ? 0 : 1;
}
