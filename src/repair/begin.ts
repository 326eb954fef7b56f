import { randomBytes } from "node:crypto";
import { durationMs } from "../api/duration.ts";
import { GROUP } from "../api/names.ts";
import type { PolicySpec } from "../api/policy.ts";
import type { AccessRequest } from "../kube/access.ts";
import { isStatus, messageOf } from "../kube/errors.ts";
import { resourceOf } from "../kube/paths.ts";
import type { Labels } from "../model/objects.ts";
import type { Plan, Refusal, Step } from "../model/plan.ts";
import type { Workload } from "../workloads/workload.ts";
import type { AdvanceTools } from "./advance.ts";
import { stableForAtLeast } from "./escalation.ts";
import { type Ownership, ownershipOf } from "./field-owners.ts";
import { baselineOf, observe } from "./observation.ts";
import { finished } from "./phases.ts";
import { continued, hashOf, isTarget, templateHashOf } from "../plan/plans.ts";
import {
  type Attempt,
  type Baseline,
  openProposal,
  type Repaired,
  type RepairRecord,
  type Terms,
  withAttempt,
  without,
  withProposal,
} from "./record.ts";
import { fitsInSecret, type Stored } from "./record-store.ts";
import { undoableChanges } from "./steps.ts";

export interface Proposal {
  policy: { name: string; spec: PolicySpec };
  workload: Workload;
  podLabels?: Labels;
  plan: Plan;
  repaired: Repaired[];
  shares?: string;
}

const NOTHING_HEALTHY: Baseline = { readyPods: 0, healthyContainers: [], earlierRuns: {} };

function termsOf({ verify, minRestarts }: PolicySpec, { success }: Plan): Terms {
  const own = success.kind === "podsRun" ? success : undefined;
  const terms = {
    stableForMs: durationMs(verify.stableFor),
    timeoutMs: durationMs(verify.timeout),
    pullTimeoutMs: durationMs(verify.pullTimeout),
    toleratedCrashes: own?.toleratedCrashes ?? Math.max(1, minRestarts),
  };
  return stableForAtLeast(terms, own?.leastStableMs);
}

function needsOf(step: Step): AccessRequest[] {
  if (step.kind === "wait") return [];
  const { namespace, name } = step.target;
  if (step.kind === "replacePods") return [{ verb: "delete", group: "", resource: "pods", namespace }];
  const on = { ...resourceOf(step.target), namespace };
  if (step.kind !== "create") return [{ verb: step.kind, ...on, name }];
  return [{ verb: "create", ...on }, ...(undoableChanges(step).length > 0 ? [{ verb: "patch", ...on, name }] : [])];
}

function chartValuesFor({ remedy, followedBy }: Plan, missing: AccessRequest[]): string {
  const places = missing.filter(({ resource }) => resource !== "secrets").map(({ namespace }) => namespace);
  const listed = `See that the chart value rbac.remedies lists ${remedy}${followedBy ? ` and ${followedBy.remedy}` : ""}`;
  if (places.length === 0) return listed;
  const orLists = places.includes(undefined) ? "" : ` or lists ${[...new Set(places)].join(" and ")}`;
  return `${listed}, and that rbac.namespaces is empty${orLists}`;
}

/** Asked up front, so that podmend never makes a change that it could not finish or take back. */
export async function missingRight(
  { kube, records }: Pick<AdvanceTools, "kube" | "records">,
  workload: Workload,
  plan: Plan,
): Promise<Refusal | undefined> {
  const needs: AccessRequest[] = [
    ...plan.steps.flatMap(needsOf),
    ...(plan.followedBy?.needs ?? []),
    { verb: "create", group: GROUP, resource: "remediations", namespace: workload.ref.namespace },
    ...["create", "update"].map((verb) => ({ verb, group: "", resource: "secrets", namespace: records.namespace })),
  ];
  if (
    plan.success.kind === "podsRun" &&
    (workload.rollout.style === "needsPodDeletion" || workload.rollout.style === "onDelete")
  ) {
    needs.push({ verb: "delete", group: "", resource: "pods", namespace: workload.ref.namespace });
  }
  const answers = await Promise.all(needs.map((need) => kube.canI(need)));
  const missing = needs.filter((_, index) => !answers[index]);
  if (missing.length === 0) return undefined;
  const list = new Set(
    missing.map(({ verb, resource, namespace }) => `${verb} ${resource}${namespace ? ` in ${namespace}` : ""}`),
  );
  return {
    reason: "MissingPermission",
    advice: `podmend may not ${[...list].join(", ")}. ${chartValuesFor(plan, missing)}, or make the change yourself.`,
  };
}

function formerOwners({ kube }: AdvanceTools, workload: Workload, { steps }: Plan): Promise<Ownership[][]> {
  return Promise.all(
    steps.map(async (step) => {
      if (step.kind !== "patch" || step.handTo) return [];
      const object = isTarget(workload.object, step.target) ? workload.object : await kube.get(step.target);
      return object ? ownershipOf(object, step.changes) : [];
    }),
  );
}

async function store({ records }: AdvanceTools, stored: Stored, record: RepairRecord): Promise<Stored | Refusal> {
  if (!fitsInSecret(record)) {
    return {
      reason: "RecordTooLarge",
      advice: "The plan and its undo do not fit in a Secret: make the change yourself.",
    };
  }
  try {
    return await records.write(stored, record);
  } catch (error) {
    if (!isStatus(error, 403, 404)) throw error;
    // So that the ledger does not count what was refused.
    await records.read(record.target);
    const advice = `podmend records each repair in the namespace ${records.namespace} first, and cannot: ${messageOf(error)}. Create the namespace, or name another with --operator-namespace.`;
    return { reason: "CannotRecord", advice };
  }
}

function attemptOf({ policy, workload, podLabels, plan, repaired, shares }: Proposal, now: number): Attempt {
  return {
    name: `${workload.ref.name.slice(0, 50).replace(/[.-]+$/, "")}-${randomBytes(3).toString("hex")}`,
    policy: policy.name,
    target: workload.ref,
    podLabels,
    shares,
    templateHash: templateHashOf(workload),
    plan,
    planHash: hashOf(plan),
    repaired,
    terms: termsOf(policy.spec, plan),
    baseline: NOTHING_HEALTHY,
    ownership: [],
    phase: "AwaitingApproval",
    podsDeleted: 0,
    startedAt: now,
    bans: [],
  };
}

function withoutOpenProposal(record: RepairRecord, now: number): RepairRecord {
  const open = openProposal(record);
  return open ? withProposal(record, finished(open, "Superseded", "there is another plan now", now)) : record;
}

/** Puts a plan up for approval. */
export async function recordProposal(
  tools: AdvanceTools,
  stored: Stored,
  proposal: Proposal,
): Promise<Stored | Refusal> {
  const refusal = stored.trouble ?? (await missingRight(tools, proposal.workload, proposal.plan));
  const now = tools.now();
  return (
    refusal ?? store(tools, stored, withProposal(withoutOpenProposal(stored.record, now), attemptOf(proposal, now)))
  );
}

/**
 * Stores the plan and its undo. Nothing of the user's has been written when this returns.
 * `proposed` is the same plan as it was put up for approval, whose Remediation the attempt takes over.
 */
export async function recordAttempt(
  tools: AdvanceTools,
  stored: Stored,
  proposal: Proposal,
  proposed?: Attempt,
): Promise<Stored | Refusal> {
  const { workload, plan } = proposal;
  const refusal = stored.trouble ?? (await missingRight(tools, workload, plan));
  if (refusal) return refusal;
  const seen = plan.success.kind === "podsRun" ? await observe(tools.kube, workload, plan, tools.nodes) : undefined;
  const now = tools.now();
  const planned = attemptOf(proposal, now);
  const attempt: Attempt = {
    ...planned,
    ...(proposed && { name: proposed.name, approved: proposed.approved }),
    baseline: seen ? baselineOf(seen, planned.terms.stableForMs, now) : NOTHING_HEALTHY,
    ownership: await formerOwners(tools, workload, plan),
    phase: "Applying",
    stepsDone: 0,
  };
  const record = withoutOpenProposal(without(stored.record, proposed ? [proposed] : []), now);
  return store(tools, stored, withAttempt(record, attempt));
}

/** Joins the next plan of a stepwise remedy to its attempt, so that progress does not use up the budget. */
export async function recordNextSteps(
  tools: AdvanceTools,
  stored: Stored,
  { attempt, workload, next }: { attempt: Attempt; workload: Workload; next: Plan },
): Promise<Stored | Refusal> {
  const plan = continued(attempt.plan, next);
  if (!plan) return { reason: "NoProgress", advice: "Something keeps undoing the repair." };
  const refusal = await missingRight(tools, workload, next);
  if (refusal) return refusal;
  const joined: Attempt = {
    ...attempt,
    plan,
    planHash: hashOf(plan),
    repaired: attempt.repaired.map((part) => ({ ...part, action: plan.action })),
    ownership: [...attempt.ownership, ...(await formerOwners(tools, workload, next))],
    phase: "Applying",
    stepsDone: attempt.plan.steps.length,
    writtenAt: tools.now(),
  };
  return store(tools, stored, withAttempt(stored.record, joined));
}
