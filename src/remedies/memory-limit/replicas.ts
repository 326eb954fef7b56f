// Pure: how many of a workload's pods there are at once.
import type { V1CronJobSpec, V1DaemonSetSpec, V1DeploymentSpec } from "@kubernetes/client-node";
import type { Pod } from "../../model/objects.ts";
import { hasEnded } from "../../workloads/containers.ts";
import type { Workload } from "../../workloads/workload.ts";

export interface Replicas {
  /** Those that hold memory now. */
  pods: Pod[];
  count: number;
  /** The old pods that may still be there once all the new ones are. */
  surge: number;
}

type Spec = Partial<V1DeploymentSpec & V1DaemonSetSpec & V1CronJobSpec>;

export function replicasOf({ object, rollout }: Workload, listed: Pod[]): Replicas {
  const { strategy, updateStrategy, concurrencyPolicy, jobTemplate } = (object as { spec?: Spec }).spec ?? {};
  const pods = listed.filter((pod) => !hasEnded(pod));
  if (jobTemplate) {
    const count = Math.max(1, jobTemplate.spec?.parallelism ?? 1);
    // A run that is killed again and again can still be there when the next one begins.
    return { pods, count, surge: (concurrencyPolicy ?? "Allow") === "Allow" ? count : 0 };
  }
  const count = Math.max(1, rollout.desiredPods);
  const maxSurge = (strategy ?? updateStrategy)?.rollingUpdate?.maxSurge ?? 0;
  const surge = typeof maxSurge === "number" ? maxSurge : Math.ceil((Number.parseInt(maxSurge, 10) * count) / 100);
  return { pods, count, surge: Math.min(surge, count) };
}
