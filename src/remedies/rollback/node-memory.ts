import { Refused } from "../../model/refused.ts";
import { timeOf } from "../../workloads/containers.ts";
import { killedRun, signOfPressure } from "../../workloads/out-of-memory.ts";
import type { RemedyContext } from "../remedy.ts";

/** A node that runs out of memory kills with the same word as a container's own limit does. */
export async function checkNodeHadMemory({ kube, pod, evidence }: RemedyContext): Promise<void> {
  const run = killedRun(evidence.status);
  // A limit that the node cannot hold is the revision's own doing, so none is given.
  const sign = run && (await signOfPressure(kube, { pod, limit: 0 }, timeOf(run.finishedAt)));
  if (!sign) return;
  const advice = `The node may have run out of memory (${sign}), so podmend does not roll back.`;
  throw new Refused("OutsideCause", advice);
}
