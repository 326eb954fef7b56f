import type { KubeWriter } from "../kube/access.ts";
import { isStatus } from "../kube/errors.ts";
import { refOf } from "../kube/refs.ts";
import type { Node, Pod } from "../model/objects.ts";
import { readWorkload } from "../workloads/adapters.ts";
import type { Workload } from "../workloads/workload.ts";
import { apply, undo } from "./apply.ts";
import { escalated, isBetweenValues } from "./escalation.ts";
import { writersOf } from "./field-owners.ts";
import { observeHelm } from "./helm-observation.ts";
import { quoteHelmError } from "./helm-quote.ts";
import { observe } from "./observation.ts";
import { finished, reverting, saying, WAITING_FOR_RUN } from "./phases.ts";
import { changesPutBack, holdsAnyValue, isUndone, isApplied } from "../plan/plans.ts";
import type { Attempt, RepairRecord } from "./record.ts";
import type { RecordStore } from "./record-store.ts";
import { type StepTools, undoableChanges } from "./steps.ts";
import { type Verdict, verify, verifyRevert } from "./verify.ts";
import { verifyHelm } from "./verify-helm.ts";

export interface AdvanceTools extends StepTools {
  records: RecordStore;
  nodes: () => Promise<Node[]>;
}

/** A pod that changed since it was judged, perhaps to become ready, is judged again first. */
async function deletePods(kube: KubeWriter, attempt: Attempt, pods: Pod[]): Promise<Attempt> {
  let { podsDeleted } = attempt;
  for (const pod of pods) {
    try {
      await kube.delete(refOf(pod), pod.metadata.resourceVersion);
      podsDeleted++;
    } catch (error) {
      // A refusal counts against the bound, so that the attempt still ends.
      if (isStatus(error, 400, 403)) podsDeleted++;
      else if (!isStatus(error, 409)) throw error;
    }
  }
  return podsDeleted === attempt.podsDeleted ? attempt : { ...attempt, podsDeleted };
}

async function judge(
  { kube, records, nodes, now }: AdvanceTools,
  attempt: Attempt,
  workload: Workload,
): Promise<Verdict> {
  const { success } = attempt.plan;
  if (success.kind === "podsRun") return verify(attempt, await observe(kube, workload, attempt.plan, nodes), now());
  const verdict = verifyHelm(attempt, await observeHelm({ kube, records }, workload, success), now());
  if (verdict.kind !== "failed" || !verdict.helmRun) return verdict;
  // A revert replaces the Job, and its log goes with it.
  const runner = await readWorkload(kube, verdict.helmRun);
  const error = runner && (await quoteHelmError(kube, runner));
  return error ? { ...verdict, message: `${verdict.message} (${error})` } : verdict;
}

export function failed(attempt: Attempt, message: string, culprits: string[], now: number): Attempt {
  if (attempt.plan.steps.flatMap(undoableChanges).length === 0) {
    return finished(attempt, "Failed", `${message}; what was done stays, since it has no undo`, now);
  }
  const blamed = attempt.repaired.filter(({ container }) => culprits.includes(container));
  // A plan may change a container that had no finding yet, such as one behind an init container.
  const bans = (blamed.length === 0 && culprits.length > 0 ? attempt.repaired : blamed).map(({ planHash }) => planHash);
  return { ...reverting(attempt, "Reverted", message, now), bans };
}

async function check(tools: AdvanceTools, attempt: Attempt): Promise<Attempt> {
  const { kube, now } = tools;
  const workload = await readWorkload(kube, attempt.target);
  if (!workload || workload.ref.uid !== attempt.target.uid)
    return finished(attempt, "Superseded", "the workload was deleted", now());
  if (!isApplied(workload.object, attempt.plan)) {
    if (!isUndone(workload.object, attempt.plan) && changesPutBack(workload.object, attempt.plan).length === 0) {
      return finished(attempt, "Superseded", "someone else changed the repaired field, and their change stands", now());
    }
    // The rest of the plan goes with it.
    const bans = attempt.repaired.map(({ planHash }) => planHash);
    return {
      ...reverting(
        attempt,
        "Superseded",
        `${writersOf(workload.object, changesPutBack(workload.object, attempt.plan))} put the old value back`,
        now(),
      ),
      bans,
    };
  }
  // The time without a replica does not count towards the timeout.
  const { style, desiredPods } = workload.rollout;
  if (attempt.message === WAITING_FOR_RUN && style !== "nextJob" && desiredPods > 0) {
    return { ...attempt, message: undefined, writtenAt: now() };
  }
  const verdict = await judge(tools, attempt, workload);
  switch (verdict.kind) {
    case "held":
      return finished(attempt, "Succeeded", undefined, now());
    case "deletePods":
      return workload.obstacle ? attempt : deletePods(kube, attempt, verdict.pods);
    case "escalate":
      return workload.obstacle ? attempt : escalated(attempt, verdict.container, now());
    case "pending":
      return saying(attempt, verdict.forNextRun ? WAITING_FOR_RUN : undefined);
    case "waitingForRepair":
      return saying(attempt, `waiting for the repair ${verdict.name}`);
    case "failed":
      return failed(attempt, verdict.message, verdict.culprits, now());
  }
}

async function settle({ kube, nodes, now }: AdvanceTools, attempt: Attempt): Promise<Attempt> {
  const workload = await readWorkload(kube, attempt.target);
  // Pods with the change belong to no abandoned template if someone has made the same change again.
  const isAbandoned =
    (attempt.endsAs !== "Superseded" || isBetweenValues(attempt)) &&
    workload !== undefined &&
    workload.ref.uid === attempt.target.uid &&
    !workload.obstacle &&
    !isApplied(workload.object, attempt.plan);
  if (isAbandoned) {
    const verdict = verifyRevert(attempt, await observe(kube, workload, attempt.plan, nodes, holdsAnyValue), now());
    if (verdict.kind === "deletePods") return deletePods(kube, attempt, verdict.pods);
    if (verdict.kind === "pending") return attempt;
  }
  return finished(attempt, attempt.endsAs ?? "Reverted", attempt.message, now());
}

/**
 * Takes one step and returns the attempt to store, or the same attempt while there is nothing to do but wait.
 * Any step is safe to take again if the result was not stored.
 */
export function advance(tools: AdvanceTools, attempt: Attempt, record: RepairRecord): Promise<Attempt> {
  if (attempt.phase === "Applying") return apply(tools, attempt);
  if (attempt.phase === "Verifying") return check(tools, attempt);
  if (attempt.phase !== "Reverting") return Promise.resolve(attempt);
  return attempt.writtenAt === undefined ? undo(tools, attempt, record) : settle(tools, attempt);
}
