import * as refusals from "./refusals.ts";
import type { KubeObject } from "../../model/objects.ts";
import type { Outcome, Refusal } from "../../model/plan.ts";
import { containerNamed, timeOf } from "../../workloads/containers.ts";
import type { Remedy, RemedyContext } from "../remedy.ts";
import { about } from "./about.ts";
import { autoscalerObjection } from "./autoscaler.ts";
import { abandonedLadder, failedLadder } from "./bans.ts";
import { defaultLimits, type LimitRange, limitRangeCeiling, podLevelCeiling, policyTop } from "./bounds.ts";
import { type Fleet, fleetOf } from "./fleet.ts";
import { killedRun, resourcesOf, sizeOf } from "./footprint.ts";
import { latestKill, timeToOutlast } from "./kill.ts";
import { topOf } from "./ladder.ts";
import { nodeCeilings } from "./nodes.ts";
import { type Raise, raisePlan } from "./plans.ts";
import { signOfPressure } from "./pressure.ts";
import { MI } from "./quantity.ts";
import { quotaCeilings, type ResourceQuota } from "./quotas.ts";

/** Doubles the limit of a container that is killed at it, as far as the policy, the namespace and the nodes allow. */
export const memoryLimit: Remedy = { ...about, causes: ["OutOfMemory"], plan };

async function inNamespace<T extends KubeObject>({ kube, workload }: RemedyContext, kind: string): Promise<T[]> {
  const objects: T[] = [];
  for await (const each of kube.list<T>({ apiVersion: "v1", kind, namespace: workload.ref.namespace })) {
    objects.push(each);
  }
  return objects;
}

function obstacleOf(subject: RemedyContext): Refusal | undefined {
  const { workload, evidence, injection } = subject;
  if (!sizeOf(resourcesOf(evidence.container)).limit) return refusals.noLimit(subject);
  if (injection) return refusals.injected(subject);
  return workload.ref.kind === "Pod" ? (workload.obstacle ?? refusals.barePod(subject)) : undefined;
}

async function plan(subject: RemedyContext): Promise<Outcome | undefined> {
  const { kube, workload, evidence, pod } = subject;
  // k3s makes a HelmChart's Job from a template of its own.
  if (!killedRun(evidence.status) || workload.ref.kind === "HelmChart") return undefined;
  const obstacle = obstacleOf(subject) ?? (await autoscalerObjection(subject));
  if (obstacle) return { refusal: obstacle };

  const [ranges, pods] = await Promise.all([inNamespace<LimitRange>(subject, "LimitRange"), workload.listPods(kube)]);
  const template = containerNamed(workload.podSpec, evidence.container.name);
  if (!template) return { refusal: refusals.otherSize(subject) };
  // The pod that was diagnosed may be one that a rollout or a revert has left behind.
  const kill = latestKill([pod, ...pods], template, defaultLimits(ranges));
  if (!kill) {
    const failed = abandonedLadder(subject, template, defaultLimits(ranges));
    return { refusal: failed ? refusals.banned(subject, failed) : refusals.otherSize(subject) };
  }
  const { limit = 0, request = limit } = sizeOf(resourcesOf(kill.spec));
  if (limit < MI) return { refusal: refusals.wrongUnit(subject) };

  const growth = { pod: kill.pod, container: template.name, limit, request };
  const pressure = await signOfPressure(kube, growth, timeOf(kill.run.finishedAt));
  if (pressure) return { refusal: refusals.nodePressure(subject, pressure) };
  const raise = { workload, template, role: kill.role, growth, leastStableMs: timeToOutlast(kill) };
  return planRaise(subject, raise, ranges, fleetOf(workload, pods));
}

async function planRaise(subject: RemedyContext, raise: Raise, ranges: LimitRange[], fleet: Fleet): Promise<Outcome> {
  const { kube, workload, policy } = subject;
  const { growth } = raise;
  const written = [podLevelCeiling(growth), ...ranges.map((range) => limitRangeCeiling(range, growth))];
  const fixedTop = topOf(growth.limit, policyTop(policy.remedies.memoryLimit.max), written);
  if (fixedTop.limit <= growth.limit) return { refusal: refusals.atCeiling(growth, fixedTop.ceiling) };

  const quotas = await inNamespace<ResourceQuota>(subject, "ResourceQuota");
  const top = topOf(growth.limit, fixedTop, [
    ...quotas.flatMap((quota) => quotaCeilings(quota, growth, fleet)),
    ...(await nodeCeilings(kube, workload, growth, fleet)),
  ]);
  const failed = failedLadder(subject, raise, top.limit, fixedTop.limit);
  if (failed) return { refusal: refusals.banned(subject, failed, top.ceiling) };
  if (top.limit <= growth.limit) return { refusal: refusals.atCeiling(growth, top.ceiling) };
  const raising = raisePlan(raise, top.limit);
  return { plan: { ...raising, action: `${raising.action}, the most that ${top.ceiling.name} allows` } };
}
