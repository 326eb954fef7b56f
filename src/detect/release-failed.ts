// A HelmChart is judged by its release, since its Job can complete, and its pods come and go, while Helm keeps failing.
import { containersOf } from "../workloads/containers.ts";
import { cannotPull, failingContainers } from "../workloads/failures.ts";
import type { Problem, ReleaseFailed, Snapshot } from "./problem.ts";

/** The Job's container, whose finding this one goes on from. */
const HELM = "helm";

export function releaseFailed({ target, pods, release, now, recoveryMs }: Snapshot): Problem<ReleaseFailed>[] {
  // A Job whose image cannot be pulled has a cause of its own.
  if (!release || pods.flatMap(containersOf).some(({ status }) => status.name === HELM && cannotPull(status)))
    return [];
  const { history, isRetrying, failurePolicy } = release;
  const hasFailed =
    history.state === "present"
      ? history.value.findLast((status) => !status.startsWith("pending-")) === "failed"
      : isRetrying && failurePolicy === "retry";
  if (!hasFailed) return [];
  const failing = pods.filter((pod) => failingContainers(pod, now, recoveryMs(pod)).length > 0);
  return [{ target, key: HELM, container: HELM, symptom: { kind: "ReleaseFailed", ...release }, pods: failing }];
}
