import type { Refusal } from "../../model/plan.ts";
import { controllerOf } from "../../workloads/owners.ts";
import type { RemedyContext } from "../remedy.ts";
import type { Failed } from "./bans.ts";
import { type Growth, sizeOf } from "./footprint.ts";
import type { Ceiling } from "./ladder.ts";
import { formatBytes } from "./quantity.ts";

export function noLimit({ pod, evidence, diagnosis }: RemedyContext): Refusal {
  const { resources } = pod.spec;
  if (!sizeOf(resources).limit) {
    return { reason: "NodePressure", advice: `There is no limit for podmend to raise. ${diagnosis.advice}` };
  }
  return {
    reason: "PodLevelLimit",
    advice: `Container ${evidence.container.name} has no limit of its own, and shares the pod's resources.limits.memory of ${resources?.limits?.memory}. Raise that, or find which container uses it up.`,
  };
}

export function injected({ evidence, injection, workload }: RemedyContext): Refusal {
  return {
    reason: "Injected",
    advice: `Container ${evidence.container.name} comes from ${injection?.injector ?? "an admission webhook"}, not from the ${workload.ref.kind}, so raise its memory limit in the injector's settings.`,
  };
}

export function barePod({ diagnosis }: RemedyContext): Refusal {
  return {
    reason: "BarePod",
    advice: `It has no template to change, and podmend never resizes or deletes a bare pod: create it again with more memory. ${diagnosis.advice}`,
  };
}

export function otherSize({ evidence, workload, pod }: RemedyContext): Refusal {
  const { kind, namespace } = workload.ref;
  const ofJob = ` podmend never deletes a Job. To be rid of it, run: kubectl -n ${namespace} delete job ${controllerOf(pod)?.name}`;
  return {
    reason: "OutdatedPod",
    advice: `Container ${evidence.container.name} is killed only in pods whose memory is not what the ${kind} gives it today. They come from an earlier template, or a webhook or a resize has changed them.${kind === "CronJob" ? ofJob : ""}`,
  };
}

export function wrongUnit({ evidence: { container } }: RemedyContext): Refusal {
  return {
    reason: "LimitTooSmall",
    advice: `The memory limit of container ${container.name} is under 1Mi, so check its unit: 128m is less than a byte, 128Mi is meant.`,
  };
}

export function nodePressure({ evidence }: RemedyContext, sign: string): Refusal {
  return {
    reason: "NodePressure",
    advice: `Container ${evidence.container.name} may have been killed because its node ran out, and not at its own limit: ${sign}. A higher limit would not help. Set the requests of that node's pods to what they use, or move some away.`,
  };
}

export function atCeiling({ container, limit }: Growth, { name, advice }: Ceiling): Refusal {
  return {
    reason: "AtCeiling",
    advice: `The memory limit of container ${container} is ${formatBytes(limit)}, and ${name} leaves no room to raise it. ${advice} Or make the program use less.`,
  };
}

export function banned({ evidence }: RemedyContext, { from, top }: Failed, ceiling?: Ceiling): Refusal {
  const heldBy = ceiling ? ` If it does need more, ${ceiling.name} is what holds podmend back.` : "";
  return {
    reason: "Banned",
    advice: `Already tried and reverted: raising the memory limit of container ${evidence.container.name} from ${formatBytes(from)} to at most ${formatBytes(top)}. Look for a leak, or for a heap size that grows with the limit.${heldBy}`,
  };
}
