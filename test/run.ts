// `npm test`: runs vitest beside a test cluster of its own. Arguments go to vitest.
import { fileURLToPath } from "node:url";
import { runInCluster } from "./cluster/launch.ts";

/** The projects that run when no argument is given. The tests on the real kubelet mostly wait, so they get a lane. */
const LANES = [["--project=e2e"], ["--project=unit", "--project=simulated"]];

const pathOf = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
const vitest = [pathOf("../node_modules/vitest/vitest.mjs"), "run"];
const given = process.argv.slice(2);
const lanes = LANES.map((projects) => [...vitest, ...projects, "--maxWorkers=1"]);
const command = given.length > 0 ? [...vitest, ...given] : [pathOf("lanes.mjs"), JSON.stringify(lanes)];

process.exitCode = await runInCluster([process.execPath, ...command], async (reason) => {
  const { runWithoutCluster } = await import("./without-cluster.ts");
  return runWithoutCluster(given.length > 0 ? given : LANES.flat(), reason);
});
