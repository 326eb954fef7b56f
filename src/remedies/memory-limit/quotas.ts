// Pure: what a ResourceQuota leaves for the whole rollout.
import { memoryIn } from "../../kube/quantity.ts";
import { matchesRequirement } from "../../kube/selectors.ts";
import type { KubeObject, Pod, PodSpec } from "../../model/objects.ts";
import { type Footprint, footprintAt, footprintOf, type Growth } from "./footprint.ts";
import { type Ceiling, rungBelow } from "./ladder.ts";
import type { Replicas } from "./replicas.ts";

interface QuotaScope {
  scopeName: string;
  operator: string;
  values?: string[];
}

export interface ResourceQuota extends KubeObject {
  spec?: { hard?: Record<string, string>; scopes?: string[]; scopeSelector?: { matchExpressions?: QuotaScope[] } };
  status?: { used?: Record<string, string> };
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

function isInScope(spec: PodSpec, { scopeName, operator, values }: QuotaScope): boolean {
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
