import type { Refusal } from "../../model/plan.ts";
import type { Workload } from "../workload.ts";
import { type Templated, templatedWorkload } from "./templated.ts";

interface Rolling {
  updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
}

/** Both strategies mean that a person decides when each pod changes. */
function heldRollout({ updateStrategy }: Rolling): Refusal | undefined {
  if (updateStrategy?.type === "OnDelete") {
    return {
      reason: "OnDelete",
      advice: "Its update strategy is OnDelete, so podmend leaves it alone: change the template, then delete the pods.",
    };
  }
  const partition = updateStrategy?.rollingUpdate?.partition ?? 0;
  if (partition === 0) return undefined;
  return {
    reason: "Partitioned",
    advice: `Its rollout is held at partition ${partition}, so podmend leaves it alone: change the template, and lower spec.updateStrategy.rollingUpdate.partition when you are ready.`,
  };
}

export function statefulSet(object: Templated<Rolling>): Workload {
  return { ...templatedWorkload(object, "needsPodDeletion"), obstacle: heldRollout(object.spec) };
}

export function daemonSet(object: Templated<Rolling, { desiredNumberScheduled?: number }>): Workload {
  return {
    ...templatedWorkload(object, "controller", object.status?.desiredNumberScheduled ?? 0),
    obstacle: heldRollout(object.spec),
  };
}
