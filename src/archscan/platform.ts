import { matchesRequirement } from "../kube/selectors.ts";
import type { Platform } from "../model/image.ts";
import type { PodSpec, Requirement } from "../model/objects.ts";
import { parsePlatform } from "../registry/platform.ts";
import { requiredTerms } from "../workloads/scheduling.ts";
import { UsageError } from "../cli/usage-error.ts";

/** The architectures whose ELF headers podmend knows, and their variants beyond the usual one. */
const VARIANTS = new Map([
  ["arm64", /^(?:v8\.\d|v9(?:\.\d)?)?$/],
  ["arm", /^v[5-8]$/],
  ["amd64", /^(?:v[2-4])?$/],
  ...["386", "riscv64", "ppc64le", "s390x", "loong64"].map((name): [string, RegExp] => [name, /^$/]),
]);
const PLATFORM_LABEL = /^(?:beta\.)?kubernetes\.io\/(arch|os)$/;

/** A misspelt platform would otherwise make every image look broken. */
export function targetPlatform(values: string[] = []): Platform {
  const [text] = values;
  if (text === undefined) throw new UsageError("say which platform to scan for, such as --platform linux/arm64");
  if (values.length > 1 || text.includes(","))
    throw new UsageError("--platform takes one platform: scan once for each");
  const platform = parsePlatform(text);
  const refuse = (why: string): UsageError => new UsageError(`--platform "${text}" ${why}`);
  if (!platform) throw refuse("is not OS/ARCHITECTURE[/VARIANT], such as linux/arm64 or linux/arm/v7");
  if (platform.os !== "linux") throw refuse('must begin with "linux/": podmend reads only Linux programs');
  const variants = VARIANTS.get(platform.architecture);
  if (!variants) throw refuse(`has an unknown architecture: use one of ${[...VARIANTS.keys()].join(", ")}`);
  if (!variants.test(platform.variant ?? "")) throw refuse(`has a variant that ${platform.architecture} does not have`);
  return platform;
}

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
