// Pure, like verify.ts. A Helm Job retries until its way is clear, so a crash alone is no verdict here. Nor is a
// HelmChart's completed Job, which may have exited with 0 over a failed release.
import { cannotPull, isStarting } from "../workloads/failures.ts";
import { ABORT } from "../helm/helm-charts.ts";
import { describeRef, refKey } from "../kube/refs.ts";
import type { Pod } from "../model/objects.ts";
import { containersOf, hasEnded, isReady, runsToCompletion, timeOf } from "../workloads/containers.ts";
import { HELM_CHARTS } from "../workloads/kinds/helm-chart.ts";
import type { HelmObservation, HelmRun } from "./helm-observation.ts";
import { type Attempt, isActive } from "./record.ts";
import { isSound } from "./soundness.ts";
import type { Verdict } from "./verify.ts";

function gotThrough({ ref, pods, isComplete, releaseStatus }: HelmRun, attempt: Attempt, now: number): boolean {
  if (ref.kind === HELM_CHARTS.kind) return isComplete && releaseStatus === "deployed";
  const ranSince = (pod: Pod): boolean =>
    containersOf(pod).some((container) => {
      const { spec, status } = container;
      const endedAt = status.state?.terminated ? timeOf(status.state.terminated.finishedAt) : now;
      return (
        attempt.plan.success.containers.includes(spec.name) &&
        endedAt >= attempt.startedAt - 1000 &&
        isSound(container, attempt, now)
      );
    });
  return isComplete || pods.some(ranSince);
}

function staysUp(
  { desiredPods, pods }: HelmObservation["workloads"][number],
  { terms }: Attempt,
  now: number,
): boolean {
  const isStable = (pod: Pod): boolean =>
    isReady(pod) &&
    containersOf(pod).every(({ status }) => timeOf(status.state?.running?.startedAt) <= now - terms.stableForMs);
  return pods.filter(isStable).length >= desiredPods;
}

/** Under `abort` no later run touches a failed release. Under `retry` each run fails with a revision of its own. */
function hasFailedForGood({ releaseStatus, failedAt = [], failurePolicy }: HelmRun, attempt: Attempt): boolean {
  if (failurePolicy === ABORT && releaseStatus === "failed") return true;
  return failedAt.filter((time) => time >= attempt.startedAt).length > attempt.terms.toleratedCrashes;
}

/** The plan's last write, the end of another repair that it needs, or the first scheduled run after those. */
function waitBeganAt({ runs }: HelmObservation, { writtenAt = 0 }: Attempt): number {
  const firstRuns = runs.flatMap(({ isScheduled, pods }) => {
    const since = pods.map(({ metadata }) => timeOf(metadata.creationTimestamp)).filter((time) => time >= writtenAt);
    return isScheduled && since.length > 0 ? Math.min(...since) : [];
  });
  return Math.max(writtenAt, ...firstRuns, ...runs.map(({ otherRepair }) => otherRepair?.finishedAt ?? 0));
}

/** A completed run and a new pod are progress, but not over a failed release. A pull has its own allowance. */
function deadlineOf(seen: HelmObservation, attempt: Attempt): number {
  const { terms } = attempt;
  const pullAllowance = Math.max(0, terms.pullTimeoutMs - terms.timeoutMs);
  const ofPod = (pod: Pod): number[] =>
    containersOf(pod).map(({ status }) => {
      if (isStarting(status)) return timeOf(pod.metadata.creationTimestamp) + pullAllowance;
      if (status.state?.terminated?.exitCode === 0)
        return hasEnded(pod) ? timeOf(status.state.terminated.finishedAt) : 0;
      return status.restartCount === 0 && !hasEnded(pod) ? timeOf(status.state?.running?.startedAt) : 0;
    });
  const advancing = [...seen.runs.filter(({ failedAt }) => !failedAt?.length), ...seen.workloads];
  return (
    Math.max(waitBeganAt(seen, attempt), ...advancing.flatMap(({ pods }) => pods.flatMap(ofPod))) + terms.timeoutMs
  );
}

export function verifyHelm(attempt: Attempt, seen: HelmObservation, now: number): Verdict {
  const unfinished = seen.runs.filter((run) => !gotThrough(run, attempt, now));
  const down = seen.workloads.find((workload) => !staysUp(workload, attempt, now));
  if (unfinished.length === 0 && !down) return { kind: "held" };

  const { containers } = attempt.plan.success;
  const isOwn = ({ ref }: HelmRun): boolean => refKey(ref) === refKey(attempt.target);
  const stillFails = ({ ref }: HelmRun, culprits: string[]): Verdict => ({
    kind: "failed",
    message: `Helm still fails in ${describeRef(ref)}`,
    culprits,
    helmRun: ref,
  });
  const lost = unfinished.find((run) => isOwn(run) && hasFailedForGood(run, attempt));
  if (lost) return stillFails(lost, containers);

  const other = seen.runs.map(({ otherRepair }) => otherRepair).find((repair) => repair && isActive(repair));
  if (other) return { kind: "waitingForRepair", name: other.name };
  const isPast = (pod: Pod): boolean =>
    hasEnded(pod) && timeOf(pod.metadata.creationTimestamp) < (attempt.writtenAt ?? 0);
  if (unfinished.some(({ isScheduled, pods }) => isScheduled && pods.every(isPast)))
    return { kind: "pending", forNextRun: true };
  const deadline = deadlineOf(seen, attempt);
  // A run that began in time may finish.
  const isAtWork = unfinished
    .flatMap(({ pods }) => pods.flatMap(containersOf))
    .some(
      (container) =>
        runsToCompletion(container) &&
        container.status.state?.running &&
        timeOf(container.status.state.running.startedAt) < deadline,
    );
  // New pods can come without end, so progress buys no more than one pull, one run of Helm and one rollout.
  const limit = waitBeganAt(seen, attempt) + attempt.terms.pullTimeoutMs + 2 * attempt.terms.timeoutMs;
  if (now < limit && (now < deadline || isAtWork)) return { kind: "pending" };

  // Undoing would put the broken chart back over a release that works. The other chart has a finding of its own.
  if (!down && !unfinished.some(isOwn)) return { kind: "held" };
  // While a chart that it depends on is stuck, the target's own failure says nothing of the plan.
  const stuck = unfinished.find((run) => !isOwn(run)) ?? unfinished[0];
  const pods = (stuck ?? down)?.pods ?? [];
  const neverRan = pods.flatMap(containersOf).every(({ status }) => isStarting(status) || cannotPull(status));
  const culprits = neverRan || (stuck && !isOwn(stuck)) ? [] : containers;
  if (stuck) return stillFails(stuck, culprits);
  return { kind: "failed", message: `${down && describeRef(down.ref)} did not stay up`, culprits };
}
