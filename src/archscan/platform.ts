import { matchesRequirement } from "../kube/selectors.ts";
import type { Platform } from "../model/image.ts";
import type { PodSpec, Requirement } from "../model/objects.ts";
import { requiredTerms } from "../workloads/scheduling.ts";

const PLATFORM_LABEL = /^(?:beta\.)?kubernetes\.io\/(arch|os)$/;

/** The rule that keeps the pods off every node of the platform. A future node may have any other label. */
export function keptOffBy(spec: PodSpec, { os, architecture }: Platform): string | undefined {
  const excludes = (requirement: Requirement): boolean => {
    const label = PLATFORM_LABEL.exec(requirement.key)?.[1];
    return label !== undefined && !matchesRequirement(requirement, label === "os" ? os : architecture);
  };
  for (const [key, value] of Object.entries(spec.nodeSelector ?? {})) {
    if (excludes({ key, operator: "In", values: [value] })) return `nodeSelector ${key}=${value}`;
  }
  // Terms are alternatives, so every one has to exclude it.
  const rules = (requiredTerms(spec) ?? []).map((term) => term.matchExpressions?.find(excludes));
  const [rule] = rules;
  if (!rule || rules.includes(undefined)) return undefined;
  return `node affinity ${rule.key} ${rule.operator}${rule.values?.length ? ` (${rule.values.join(", ")})` : ""}`;
}
