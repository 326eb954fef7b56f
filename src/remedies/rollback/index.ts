import { durationMs } from "../../api/duration.ts";
import type { Outcome, Plan, Refusal } from "../../model/plan.ts";
import { isStarting } from "../../workloads/failures.ts";
import type { Remedy, RemedyContext } from "../remedy.ts";
import { about } from "./about.ts";
import { OUTSIDE_CAUSES, outsideCause, REVISION_CAUSES, shared, sharedFailure } from "./blame.ts";
import { changesBetween } from "./changes.ts";
import { dataTrouble, mayHaveMigrated } from "./data.ts";
import { isPodOf, readHistory, type Revision, wasLeftByRollback } from "./history.ts";
import { nodeShortage } from "./node-memory.ts";
import { type FailingRollout, isKnownGood, newestHasWorked, type Rolled } from "./proof.ts";
import { missingReference } from "./references.ts";
import { allContainers, describeRollback } from "./summary.ts";

const KINDS = ["Deployment", "StatefulSet", "DaemonSet"];
/** Beyond this age, a revision is new only if the one before it is seen to have worked. */
const RECENT_MS = 60 * 60_000;

/** Undefined unless the pod is of a newest revision that has replaced another and has never worked. */
async function failingRollout(subject: RemedyContext): Promise<FailingRollout | undefined> {
  const { kube, pod, policy, diagnosis, evidence } = subject;
  // A pod that waits for a volume or a network has not tried its revision yet.
  const isUntried = isStarting(evidence.status) && diagnosis.cause === "Unknown";
  if (!KINDS.includes(subject.workload.ref.kind) || isUntried) return undefined;
  const workload = subject.workload.object as Rolled;
  if (workload.metadata.generation === 1) return undefined;
  const history = await readHistory(kube, workload);
  const [newest] = history;
  if (!newest || history.length < 2 || !isPodOf(newest, pod)) return undefined;
  const pods = await subject.workload.listPods(kube);
  const stableForMs = durationMs(policy.verify.stableFor);
  const rollout = { workload, history, newest, pod, pods, stableForMs, now: Date.now() };
  return newestHasWorked(rollout, evidence.container.name) ? undefined : rollout;
}

/** It is the same for each failing container. */
function planOf({ workload }: RemedyContext, newest: Revision, previous: Revision): Plan {
  const { template, label } = previous;
  return {
    remedy: "rollback",
    action: describeRollback(newest, previous),
    steps: [{ kind: "patch", target: workload.ref, changes: changesBetween(newest.template, template) }],
    success: {
      kind: "podsRun",
      containers: allContainers(template.spec).map(({ name }) => name),
      marks: [{ path: ["metadata", "labels", label.key], value: label.value }],
    },
    goesBack: true,
  };
}

async function objection(
  subject: RemedyContext,
  rollout: FailingRollout,
  previous: Revision,
): Promise<Refusal | undefined> {
  const refusal =
    outsideCause(subject, rollout) ??
    (await nodeShortage(subject)) ??
    sharedFailure(subject, rollout, previous) ??
    (await dataTrouble(subject, rollout)) ??
    mayHaveMigrated(subject, rollout, previous);
  if (refusal) return refusal;
  const missing = await missingReference(subject.kube, subject.workload.ref.namespace ?? "", previous.template.spec);
  return missing ? shared(previous, `it needs ${missing}, which does not exist`) : undefined;
}

function noGoodRevision({ workload: { ref } }: RemedyContext, previous: Revision | undefined): Refusal {
  const workload = `${ref.kind.toLowerCase()}/${ref.name}`;
  return {
    reason: "NoGoodRevision",
    advice: previous
      ? `Revision ${previous.number} has no steady Ready pod, and nothing shows that it completed its rollout. If it worked, run: kubectl -n ${ref.namespace} rollout undo ${workload} --to-revision=${previous.number}.`
      : `Each earlier revision of ${workload} was taken back or rolled back from, so podmend does not return to it.`,
  };
}

async function plan(subject: RemedyContext): Promise<Outcome | undefined> {
  const rollout = await failingRollout(subject);
  if (!rollout) return undefined;
  const { history, newest, now } = rollout;
  const refuse = ({ reason, advice }: Refusal): Outcome => ({
    refusal: { reason, advice: `${advice} ${subject.diagnosis.advice}` },
  });
  const previous = history
    .slice(1)
    .find((revision) => !wasLeftByRollback(revision, history) && !subject.wasTakenBack(revision.template));
  const isGood = previous !== undefined && (await isKnownGood(subject.kube, rollout, previous));
  if (!isGood && now - newest.createdAt > RECENT_MS) return undefined;
  const refusal = previous && (await objection(subject, rollout, previous));
  if (refusal || !isGood) return refuse(refusal ?? noGoodRevision(subject, previous));
  const planned = planOf(subject, newest, previous);
  if (!subject.isBanned(planned)) return { plan: planned };
  return refuse({ reason: "Banned", advice: `The rollback to revision ${previous.number} was tried, and failed.` });
}

export const rollback: Remedy = {
  ...about,
  causes: [...REVISION_CAUSES, ...OUTSIDE_CAUSES],
  isLastResort: true,
  provesItsCase: true,
  plan,
};
