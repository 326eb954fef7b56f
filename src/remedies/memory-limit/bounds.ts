// Pure: the ceilings that someone has written down.
import { amountOf, memoryIn, MI } from "../../kube/quantity.ts";
import type { KubeObject } from "../../model/objects.ts";
import { footprintAt, type Growth, requestFollows, sizeOf } from "./footprint.ts";
import type { Ceiling, Top } from "./ladder.ts";

type LimitRangeItem = { type: string } & Partial<
  Record<"max" | "default" | "maxLimitRequestRatio", Record<string, string>>
>;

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
