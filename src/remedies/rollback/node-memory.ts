import type { Refusal } from "../../model/plan.ts";
import { timeOf } from "../../workloads/containers.ts";
import { killedRun } from "../memory-limit/footprint.ts";
import { signOfPressure } from "../memory-limit/pressure.ts";
import type { RemedyContext } from "../remedy.ts";

/** A node that runs out of memory kills with the same word as a container's own limit does. */
export async function nodeShortage({ kube, pod, evidence }: RemedyContext): Promise<Refusal | undefined> {
  const run = killedRun(evidence.status);
  // A limit that the node cannot hold is the revision's own doing, so none is given.
  const sign = run && (await signOfPressure(kube, { pod, limit: 0 }, timeOf(run.finishedAt)));
  if (!sign) return undefined;
  const advice = `The node may have run out of memory (${sign}), so podmend does not roll back.`;
  return { reason: "OutsideCause", advice };
}
