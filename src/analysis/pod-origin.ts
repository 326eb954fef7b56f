// Why no remedy is asked at all.
import type { KubeReader } from "../kube/access.ts";
import type { Refusal } from "../model/plan.ts";
import { containerNamed, containersOf, isReady, type PodContainer, timeOf } from "../workloads/containers.ts";
import { controllerOf } from "../workloads/owners.ts";
import { startsSameProgram } from "../workloads/revisions.ts";
import type { Workload } from "../workloads/workload.ts";

const STALLED_AFTER_MS = 60_000;

export const NOT_OBSERVED: Refusal = {
  isTemporary: true,
  reason: "OutdatedPod",
  advice: "Its spec has changed, and its controller has not acted on that yet.",
};

/** The unready container of a newer pod that keeps the rollout from going on. */
async function rolloutBlocker(
  kube: KubeReader,
  workload: Workload,
  container: string,
): Promise<PodContainer | undefined> {
  const inTemplate = containerNamed(workload.podSpec, container);
  return (await workload.listPods(kube))
    .filter((pod) => !isReady(pod) && timeOf(pod.metadata.creationTimestamp) < Date.now() - STALLED_AFTER_MS)
    .filter(({ spec }) => !inTemplate || startsSameProgram(inTemplate, containerNamed(spec, container)))
    .flatMap(containersOf)
    .find(({ status }) => !status.ready);
}

export async function outdatedPod(kube: KubeReader, workload: Workload, { pod, spec }: PodContainer): Promise<Refusal> {
  const { rollout, ref } = workload;
  const because = (rest: string): Refusal => ({
    reason: "OutdatedPod",
    advice: `The failing pods come from an earlier template than today's, and ${rest}`,
  });
  const remove = `kubectl -n ${ref.namespace} delete`;
  if (rollout.style === "nextJob") {
    return because(`podmend never deletes a Job. To be rid of it, run: ${remove} job ${controllerOf(pod)?.name}`);
  }
  if (rollout.style === "needsPodDeletion" || rollout.style === "onDelete") {
    return because(`a ${ref.kind} does not replace them by itself. Run: ${remove} pod ${pod.metadata.name}`);
  }
  const blocker = await rolloutBlocker(kube, workload, spec.name);
  if (!blocker) return { ...because("will go once the new pods are ready."), isTemporary: true };
  return because(
    `stay because container ${blocker.spec.name} of the newer pod ${blocker.pod.metadata.name} is not ready.`,
  );
}

export function unconfirmedOwner({ object }: Workload): Refusal {
  const owner = controllerOf(object);
  return {
    reason: "OwnerNotConfirmed",
    advice: `It names ${owner?.kind} ${owner?.name} as its owner, but that is gone, does not select it, or may not be read by podmend. Nothing is changed on its word.`,
  };
}
