// Pure: a target's failing pods, sorted by container and matched with their policy.
import { durationMs } from "../api/duration.ts";
import { cannotPull, failingUntil, suspectContainers } from "../workloads/failures.ts";
import type { Diagnosis } from "../model/diagnosis.ts";
import type { KubeObject, Labels, Pod } from "../model/objects.ts";
import type { FieldChange } from "../model/plan.ts";
import { fieldEquals } from "../plan/fields.ts";
import { stepsOn } from "../plan/plans.ts";
import { type Attempt, lastAttemptOn, type RepairRecord } from "../repair/record.ts";
import type { Override } from "../findings/board.ts";
import { containerNamed, hasEnded, type PodContainer, timeOf, restartsAfter } from "../workloads/containers.ts";
import { controllerOf } from "../workloads/owners.ts";
import { startsSameProgram } from "../workloads/revisions.ts";
import type { Workload } from "../workloads/workload.ts";
import { byPrecedence, optsOut, type Policy, policiesFor } from "../policy/policies.ts";

/** One container of a workload, and each pod in which it fails. */
export interface Failure {
  container: string;
  policy: Policy;
  /** Empty for a HelmChart whose release has failed although no pod does. */
  instances: PodContainer[];
  /** Those by which the policy was chosen, where there is no instance. */
  podLabels?: Labels;
}

export interface Scene {
  workload: Workload;
  namespace: KubeObject;
  record: RepairRecord;
  pods: Pod[];
  policies: Policy[];
  now: number;
  /** For a person who asks. The opt-out is meant for the operator. */
  includesOptedOut?: boolean;
}

/** For a container that cannot restart, this much time stands for one of `minRestarts`. */
const MS_PER_RESTART = 5000;
const MAX_SAMPLES = 3;
/** A busy containerd can go on reporting a dead container as running for over ten seconds. */
const LEAST_RECOVERY_MS = 30_000;

/** A pod that is repaired in place has recovered as soon as its repair has held. */
function recoveryMs({ spec }: Policy, pod: Pod): number {
  return Math.max(durationMs(spec.verify.stableFor), controllerOf(pod) ? LEAST_RECOVERY_MS : 0);
}

/** A pod that a verified repair has left behind, such as one of a CronJob's earlier runs. */
function predatesRepair({ pod, spec }: PodContainer, { workload, record }: Scene): boolean {
  const last = lastAttemptOn(record, workload.ref, spec.name);
  if (last?.phase !== "Succeeded" || (workload.rollout.style !== "nextJob" && !hasEnded(pod))) return false;
  const lacks = (change: FieldChange): boolean =>
    !fieldEquals(pod.spec, { ...change, path: change.path.slice(workload.podSpecPath.length) }, "to");
  return (
    timeOf(pod.metadata.creationTimestamp) < (last.writtenAt ?? last.startedAt) &&
    stepsOn(last.plan, workload.ref).some(({ changes }) => changes.some(lacks))
  );
}

export function failuresOf(scene: Scene): { failures: Failure[]; overrides: Override[] } {
  const { workload, namespace, now } = scene;
  const failures = new Map<string, Failure>();
  const overrides = new Map<string, Override>();
  const isWanted = (pod: Pod): boolean =>
    scene.includesOptedOut === true || ![pod, workload.object, namespace].some(optsOut);
  const pods = scene.pods.filter((pod) => isWanted(pod) && !workload.hasOutlived?.(pod));
  for (const pod of pods) {
    const [policy, ...others] = policiesFor(scene.policies, pod, namespace);
    if (!policy) continue;
    for (const instance of suspectContainers(pod, now, recoveryMs(policy, pod))) {
      if (predatesRepair(instance, scene)) continue;
      const container = instance.spec.name;
      const failure = failures.get(container) ?? { container, policy, instances: [] };
      // A repair changes all pods, so where theirs differ the policy with precedence speaks for all.
      if (byPrecedence(policy, failure.policy) < 0) failure.policy = policy;
      failure.instances.push(instance);
      failures.set(container, failure);
      for (const { name } of others) overrides.set(name, { policy: name, by: policy.name });
    }
  }
  return {
    failures: [...failures.values()].toSorted((a, b) => a.container.localeCompare(b.container)),
    overrides: [...overrides.values()],
  };
}

/** A container under repair needs no new plan, unless the repair is stepwise and a run has failed since its last step. */
export function needsAssessing({ container, instances }: Failure, active: Attempt | undefined): boolean {
  if (!active?.repaired.some((part) => part.container === container)) return true;
  if (!active.plan.stepwise || active.phase !== "Verifying") return false;
  return instances.some(({ status: { state, lastState } }) => {
    const run = state?.terminated ?? lastState?.terminated;
    return !state?.running && timeOf(run?.finishedAt) > (active.writtenAt ?? 0);
  });
}

/** The same for pods that fail alike, and across the kubelet's retries. */
export function mannerOf({ spec, status }: PodContainer): string {
  const waiting = status.state?.waiting?.reason;
  const run = status.state?.terminated ?? status.lastState?.terminated;
  if (cannotPull(status)) return `${spec.image} cannot be pulled`;
  if (!run || waiting?.startsWith("Create")) return `${spec.image} ${waiting}`;
  return `${spec.image} ${status.imageID} ${run.reason} ${run.exitCode}`;
}

/** One pod for each manner of failing, so that log reads grow with workloads and not with pods. */
export function samplesOf({ container, instances }: Failure, workload: Workload): PodContainer[] {
  const inTemplate = containerNamed(workload.podSpec, container);
  const current = instances.filter(({ spec }) => startsSameProgram(spec, inTemplate));
  // The newest pod of each manner is kept, since it knows best what an injector does today.
  const newestFirst = (current.length > 0 ? current : instances).toSorted(
    ({ pod: { metadata: a } }, { pod: { metadata: b } }) =>
      timeOf(b.creationTimestamp) - timeOf(a.creationTimestamp) || a.name.localeCompare(b.name),
  );
  const samples = new Map<string, PodContainer>();
  for (const instance of newestFirst) if (!samples.has(mannerOf(instance))) samples.set(mannerOf(instance), instance);
  return [...samples.values()].slice(0, MAX_SAMPLES);
}

/** When the failure is worth a finding: 0 for now, Infinity for not until it has restarted more. */
export function ripeAt({ instances, policy }: Failure, diagnosis: Diagnosis): number {
  const { minRestarts } = policy.spec;
  if (instances.length === 0 || (diagnosis.confidence === "Confirmed" && diagnosis.lasting)) return 0;
  const times = instances.map((instance) => {
    const { pod, status } = instance;
    const { restartCount, state, lastState } = status;
    if (restartCount >= minRestarts) return 0;
    const run = state?.terminated ?? lastState?.terminated;
    const staysDown = hasEnded(pod) || (run !== undefined && !restartsAfter(instance, run.exitCode));
    const cannotStart =
      state?.waiting !== undefined && !["CrashLoopBackOff", "RunContainerError"].includes(state.waiting.reason ?? "");
    const since = timeOf(state?.terminated?.finishedAt ?? pod.metadata.creationTimestamp);
    return staysDown || cannotStart ? since + minRestarts * MS_PER_RESTART : Infinity;
  });
  return times.reduce((a, b) => Math.min(a, b), Infinity);
}

/** When the first of its pods will count as recovered, unless it crashes again. */
export function recoversAt({ instances, policy }: Failure): number {
  return instances.reduce(
    (first, instance) => Math.min(first, failingUntil(instance, recoveryMs(policy, instance.pod)) || Infinity),
    Infinity,
  );
}
