// Pure: what a person's annotation on a Remediation does to its attempt.
import { USER_ACTIONS, type UserAction, actionAnnotation } from "../api/names.ts";
import type { KubeObject, Labels } from "../model/objects.ts";
import type { Workload } from "../workloads/workload.ts";
import { finished, reverting, saying } from "./phases.ts";
import { isApplied, templateHashOf } from "../plan/plans.ts";
import { type Attempt, activeAttempt, type RepairRecord } from "./record.ts";
import { undoableChanges } from "./steps.ts";

const NO_UNDO = "no step of this repair can be undone";
const CHANGED_SINCE = "it cannot be undone, because its fields have been changed since";

export function openWishes({ phase, bans, finishedAt, message }: Attempt): UserAction[] {
  // A no counts before a yes.
  if (phase === "AwaitingApproval") return ["reject", "approve"];
  // A refused undo leaves its annotation, which must not take effect when the fields come to match again.
  if (phase === "Succeeded") return message === NO_UNDO || message === CHANGED_SINCE ? [] : ["undo"];
  return bans.length > 0 && finishedAt !== undefined ? ["retry"] : [];
}

/** A wrong hash, or a wish that does not fit the phase, is ignored. */
export function wishIn(annotations: Labels | undefined, attempt: Attempt): UserAction | undefined {
  const stated = USER_ACTIONS.filter((wish) => annotations?.[actionAnnotation(wish)] === attempt.planHash);
  return openWishes(attempt).find((wish) => stated.includes(wish));
}

function undoing(attempt: Attempt, record: RepairRecord, object: KubeObject, now: number): Attempt {
  if (attempt.plan.steps.flatMap(undoableChanges).length === 0) return saying(attempt, NO_UNDO);
  if (activeAttempt(record)) return attempt;
  if (!isApplied(object, attempt.plan)) return saying(attempt, CHANGED_SINCE);
  const bans = attempt.repaired.map(({ planHash }) => planHash);
  return { ...reverting(attempt, "Undone", "a person asked to undo it", now), bans, finishedAt: undefined };
}

/** The same attempt where the wish changes nothing. */
export function granted(
  wish: UserAction,
  attempt: Attempt,
  { record, workload, now }: { record: RepairRecord; workload: Workload; now: number },
): Attempt {
  switch (wish) {
    case "approve":
      return attempt.approved ? attempt : { ...attempt, approved: true, message: "approved, and waiting for its turn" };
    case "reject":
      // A proposal outlives changes to other fields, so today's template may not be the one that it was made for.
      return {
        ...finished(attempt, "Rejected", "a person rejected it", now),
        bans: [attempt.planHash],
        templateHash: templateHashOf(workload),
      };
    case "undo":
      return undoing(attempt, record, workload.object, now);
    case "retry":
      return { ...attempt, bans: [], retried: true, message: `${attempt.message}; a person has since allowed a retry` };
  }
}
