import { formatBytes } from "../../kube/quantity.ts";
import { Refused } from "../../model/refused.ts";
import { controllerOf } from "../../workloads/owners.ts";
import type { RemedyContext } from "../remedy.ts";
import { type Growth, sizeOf } from "./footprint.ts";
import type { Ceiling } from "./ladder.ts";

export function noLimit({ pod, evidence, diagnosis }: RemedyContext): Refused {
  const { resources } = pod.spec;
  if (!sizeOf(resources).limit) {
    return new Refused("NodePressure", `There is no limit for podmend to raise. ${diagnosis.advice}`);
  }
  return new Refused(
    "PodLevelLimit",
    `Container ${evidence.container.name} has no limit of its own, and shares the pod's resources.limits.memory of ${resources?.limits?.memory}. Raise that, or find which container uses it up.`,
  );
}

export function otherSize({ evidence, workload, pod }: RemedyContext): Refused {
  const { kind, namespace } = workload.ref;
  const ofJob = ` podmend never deletes a Job. To be rid of it, run: kubectl -n ${namespace} delete job ${controllerOf(pod)?.name}`;
  return new Refused(
    "OutdatedPod",
    `Container ${evidence.container.name} is killed only in pods whose memory is not what the ${kind} gives it today. They come from an earlier template, or a webhook or a resize has changed them.${kind === "CronJob" ? ofJob : ""}`,
  );
}

export function atCeiling({ container, limit }: Growth, { name, advice }: Ceiling): Refused {
  return new Refused(
    "AtCeiling",
    `The memory limit of container ${container} is ${formatBytes(limit)}, and ${name} leaves no room to raise it. ${advice} Or make the program use less.`,
  );
}
