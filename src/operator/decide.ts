// Pure: from assessments and the record to what happens next.
import type { Finding } from "../api/finding.ts";
import type { Plan } from "../model/plan.ts";
import type { Proposal } from "../repair/begin.ts";
import { firstHold, type Hold } from "../repair/gates.ts";
import { banOf, combined, templateHashOf } from "../plan/plans.ts";
import type { Repaired } from "../repair/record.ts";
import { isOpen, timestampOf } from "../findings/board.ts";
import { managerOf } from "../workloads/managers.ts";
import type { Workload } from "../workloads/workload.ts";
import type { Answer } from "./assessments.ts";
import { type Failure, ripeAt, type Scene } from "./failures.ts";
import { modeOf, type Policy } from "../policy/policies.ts";

export type Decision = { failure: Failure; previous?: Finding; wakeAt: number } & (
  | { kind: "assessing" }
  /** It has not failed for long enough to be worth a word. */
  | { kind: "unripe" }
  | { kind: "hold"; answer: Answer; hold: Hold }
  | { kind: "wouldFix"; answer: Answer }
  | { kind: "fix"; answer: Answer; plan: Plan }
);

export interface DecisionInput {
  failure: Failure;
  answer?: Answer;
  /** What the policy's status says of this container so far. */
  previous?: Finding;
  operatorDryRun: boolean;
  /** For a dry run. A plan that is to be carried out meets the policy's budgets when it begins. */
  paceOf: (candidate: { policy: Policy; workload: Workload; plan: Plan; shares?: string }) => Hold | undefined;
}

export function decide(
  { workload, record, now }: Scene,
  { failure, answer, previous, operatorDryRun, paceOf }: DecisionInput,
): Decision {
  if (!answer) return { kind: "assessing", failure, previous, wakeAt: Infinity };
  const { diagnosis, plan, source, isBenign } = answer.assessment;
  const common = { failure, previous, answer, wakeAt: answer.staleAt };
  // An open finding stays through a restart of its pods, but only a ripe failure is acted on.
  const ripensAt = isBenign ? Infinity : ripeAt(failure, diagnosis);
  if (ripensAt > now && (plan || isBenign || !previous || !isOpen(previous))) {
    return { ...common, kind: "unripe", wakeAt: Math.min(ripensAt, answer.staleAt) };
  }
  if (!plan) return { ...common, kind: "hold", hold: answer.assessment.hold };
  const hold = firstHold({
    plan,
    policy: failure.policy.spec,
    object: workload.object,
    templateHash: templateHashOf(workload),
    manager: managerOf(workload.object),
    source,
    record,
    now,
  });
  if (hold)
    return { ...common, kind: "hold", hold, wakeAt: Math.min(answer.staleAt, now + (hold.retryAfterMs ?? Infinity)) };
  if (modeOf(failure.policy, plan.remedy, operatorDryRun) !== "DryRun") return { ...common, kind: "fix", plan };
  const paced = paceOf({ policy: failure.policy, workload, plan, shares: answer.assessment.correlation.shares });
  return paced ? { ...common, kind: "hold", hold: paced } : { ...common, kind: "wouldFix" };
}

/** One attempt for as many of the containers that are to be fixed as can share it. */
export function proposalOf(
  { workload, now }: Scene,
  decisions: Decision[],
): (Proposal & { policy: Policy }) | undefined {
  let proposal: (Proposal & { policy: Policy }) | undefined;
  for (const decision of decisions) {
    if (decision.kind !== "fix") continue;
    const { failure, previous, answer } = decision;
    const plan = proposal ? combined(proposal.plan, decision.plan) : decision.plan;
    if (!plan || (proposal && proposal.policy.name !== failure.policy.name)) continue;
    const { cause, confidence, summary } = answer.assessment.diagnosis;
    const part: Repaired = {
      container: failure.container,
      cause,
      confidence,
      summary,
      action: decision.plan.action,
      planHash: banOf(decision.plan, workload.ref),
      source: answer.assessment.source,
      firstSeen: previous && isOpen(previous) ? previous.firstSeen : timestampOf(now),
    };
    const podLabels = failure.instances[0]?.pod.metadata.labels ?? failure.podLabels;
    const shares = proposal?.shares ?? answer.assessment.correlation.shares;
    proposal = {
      policy: failure.policy,
      workload,
      podLabels,
      shares,
      plan,
      repaired: [...(proposal?.repaired ?? []), part],
    };
  }
  return proposal;
}
