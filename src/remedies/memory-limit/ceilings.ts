// Pure: the ceilings that the policy, the pod, LimitRanges and ResourceQuotas set.
import type {
  V1LimitRangeItem,
  V1ResourceQuotaSpec,
  V1ResourceQuotaStatus,
  V1ScopedResourceSelectorRequirement,
} from "@kubernetes/client-node";
import { amountOf, memoryIn, MI } from "../../kube/quantity.ts";
import { matchesRequirement } from "../../kube/selectors.ts";
import type { KubeObject, Pod, PodSpec, Wire } from "../../model/objects.ts";
import { type Footprint, footprintAt, footprintOf, type Growth, requestFollows, sizeOf } from "./footprint.ts";
import { type Ceiling, rungBelow, type Top } from "./ladder.ts";
import type { Replicas } from "./replicas.ts";

type LimitRangeItem = Wire<V1LimitRangeItem>;

export interface LimitRange extends KubeObject {
  spec?: { limits?: LimitRangeItem[] };
}

export function policyTop(max: string): Top {
  const bytes = Math.floor(amountOf(max));
  const limit = bytes % 1000 === 0 ? bytes : Math.floor(bytes / MI) * MI;
  const ceiling: Ceiling = {
    name: "spec.remedies.memoryLimit.max",
    advice: `Raise the policy's max from ${max} if the program needs more.`,
    allows: (wanted) => wanted <= limit,
  };
  return { limit, ceiling };
}

/** The limits that a container with none of its own may be given. */
export function defaultLimits(ranges: LimitRange[]): number[] {
  return ranges
    .flatMap(({ spec }) => spec?.limits ?? [])
    .flatMap((item) => (item.type === "Container" ? (memoryIn(item.default) ?? []) : []));
}

function admits({ type, max, maxLimitRequestRatio }: LimitRangeItem, growth: Growth, wanted: number): boolean {
  if (type !== "Container" && type !== "Pod") return true;
  const { limit, request } =
    type === "Pod"
      ? footprintAt(growth, wanted)
      : { limit: wanted, request: requestFollows(growth.pod.spec, growth) ? wanted : growth.request };
  const ratio = maxLimitRequestRatio?.memory;
  // Admission compares ratios in thousandths, in floating point.
  const isInRatio = ratio === undefined || (limit / request) * 1000 <= Math.round(amountOf(ratio) * 1000);
  return isInRatio && Math.max(limit, request) <= (memoryIn(max) ?? Infinity);
}

export function limitRangeCeiling({ metadata, spec }: LimitRange, growth: Growth): Ceiling {
  return {
    name: `LimitRange ${metadata.name}`,
    advice: "Raise its max or its maxLimitRequestRatio for memory.",
    allows: (wanted) => (spec?.limits ?? []).every((item) => admits(item, growth, wanted)),
  };
}

/** Above it, the pod's own cgroup would kill the container. */
export function podLevelCeiling(growth: Growth): Ceiling {
  const { resources } = growth.pod.spec;
  return {
    name: "the pod's own resources.limits.memory",
    advice: "Raise it together with the container's.",
    allows: (wanted) => footprintAt(growth, wanted).use <= (sizeOf(resources).limit ?? Infinity),
  };
}

// Pure: what a ResourceQuota leaves for the whole rollout.

export interface ResourceQuota extends KubeObject {
  spec?: V1ResourceQuotaSpec;
  status?: V1ResourceQuotaStatus;
}

const COUNTED = [
  ["limits.memory", "limit"],
  ["requests.memory", "request"],
  ["memory", "request"],
] as const;

function looksAcrossNamespaces({ affinity }: PodSpec): boolean {
  return [affinity?.podAffinity, affinity?.podAntiAffinity]
    .flatMap((rules) => [
      ...(rules?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
      ...(rules?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map((each) => each.podAffinityTerm),
    ])
    .some(({ namespaces = [], namespaceSelector }) => namespaces.length > 0 || namespaceSelector !== undefined);
}

function isInScope(spec: PodSpec, { scopeName, operator, values }: V1ScopedResourceSelectorRequirement): boolean {
  switch (scopeName) {
    case "Terminating":
      return spec.activeDeadlineSeconds !== undefined;
    case "NotTerminating":
      return spec.activeDeadlineSeconds === undefined;
    // The pod has a limit.
    case "BestEffort":
      return false;
    case "PriorityClass":
      return matchesRequirement({ key: scopeName, operator, values }, spec.priorityClassName || undefined);
    case "CrossNamespacePodAffinity":
      return looksAcrossNamespaces(spec);
    // A scope that is not known here may well cover the pod.
    default:
      return true;
  }
}

function covers({ spec }: ResourceQuota, pod: Pod): boolean {
  const named = (spec?.scopes ?? []).map((scopeName) => ({ scopeName, operator: "Exists" }));
  return [...named, ...(spec?.scopeSelector?.matchExpressions ?? [])].every((scope) => isInScope(pod.spec, scope));
}

export function quotaCeilings(quota: ResourceQuota, growth: Growth, { pods, count, surge }: Replicas): Ceiling[] {
  if (!covers(quota, growth.pod)) return [];
  return COUNTED.flatMap(([key, side]) => {
    const hard = memoryIn(quota.spec?.hard, key);
    if (hard === undefined) return [];
    const charge = (footprint: Footprint): number => footprint[side] + footprint.overhead;
    const chargeAt = (limit: number): number => charge(footprintAt(growth, limit));
    const own = pods.filter((pod) => covers(quota, pod)).reduce((sum, pod) => sum + charge(footprintOf(pod.spec)), 0);
    const left = hard - Math.max(0, (memoryIn(quota.status?.used, key) ?? 0) - own);
    return {
      name: `${key} of ResourceQuota ${quota.metadata.name}`,
      advice: `It must have room for ${count} larger ${count === 1 ? "pod" : "pods"}${surge > 0 ? `, and for ${surge} more during the rollout` : ""}.`,
      allows: (wanted) => count * chargeAt(wanted) + surge * chargeAt(rungBelow(growth.limit, wanted)) <= left,
      drifts: true,
    };
  });
}
