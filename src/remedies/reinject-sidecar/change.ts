// Whether the injector has changed since the failing pod was made, and when.
import { describeRef } from "../../kube/refs.ts";
import { Refused } from "../../model/refused.ts";
import { timeOf } from "../../workloads/containers.ts";
import type { RemedyContext } from "../remedy.ts";
import type { Injector } from "./injector.ts";
import { rolloutBehind } from "./rollout.ts";
import { findWitness } from "./witness.ts";

export interface Change {
  /** Pods from then on have it. */
  at: number;
  /** The same for every workload that this change concerns. */
  key: string;
  /** Completes "from before …". */
  what: string;
}

/** Times are whole seconds from several clocks, and a pod's replacement must never seem to precede the change. */
const SETTLE_MS = 3000;

export async function changeOf(context: RemedyContext, injector: Injector, now: number): Promise<Change> {
  const { kube, pod, evidence } = context;
  const rollout = injector.service && (await rolloutBehind(kube, injector.service, now));
  // A rollout comes first, or else the first workload's new pods would be fresh evidence, with a key of their own.
  if (rollout) {
    const server = describeRef(rollout.workload);
    const isNewer = !rollout.isUnderWay && rollout.since > timeOf(pod.metadata.creationTimestamp);
    if (rollout.isUnderWay || (isNewer && now < rollout.since + SETTLE_MS)) {
      const advice = `The rollout of the injector, ${server}, is not over, so a new pod could still get the old sidecar. podmend looks again when it is.`;
      throw new Refused("InjectorRollingOut", advice);
    }
    if (isNewer) {
      return { at: rollout.since, key: `${server} ${rollout.since}`, what: `the rollout of its injector, ${server}` };
    }
  }
  const { name } = evidence.container;
  const witness = await findWitness(context, injector, now);
  if (witness) {
    const { madeAt, image } = witness;
    return { at: madeAt, key: `${injector.name} ${name} ${image}`, what: `${injector.name} began to inject ${image}` };
  }
  const noRollout = rollout ? `${describeRef(rollout.workload)} has had no new rollout, and ` : "";
  throw new Refused(
    "InjectorUnchanged",
    `Container ${name} comes from ${injector.name}, which shows no change since the pod was made: ${noRollout}podmend found no newer pod that runs another image from it. Correct the injector's settings, and podmend will replace the pods.`,
  );
}
