import type { Json, NodeSelectorTerm } from "../../model/objects.ts";
import type { FieldChange, Plan } from "../../model/plan.ts";
import { formatPlatform } from "../../registry/platform.ts";
import { isEmptyTerm, requiredTerms } from "../../workloads/scheduling.ts";
import { templatePath } from "../remedy.ts";
import type { PodSearchScope } from "./scope.ts";

export const ARCHITECTURE_LABEL = "kubernetes.io/arch";

export function imagePlan({ context: { workload }, container, platform }: PodSearchScope, image: string): Plan {
  const path = templatePath(workload, container.name, "image");
  return {
    remedy: "multiArchImage",
    action: `set the image of container ${container.name} to ${image}`,
    steps: [{ kind: "patch", target: workload.ref, changes: [{ path, from: container.image, to: image }] }],
    success: { kind: "podsRun", containers: [container.name], platform },
  };
}

export function pinPlan({ context: { workload }, container, platform }: PodSearchScope, architectures: string[]): Plan {
  const terms = requiredTerms(workload.podSpec);
  const change: FieldChange = {
    path: [...workload.podSpecPath, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"],
    ...(terms && { from: asRequiredAffinity(terms) }),
    to: asRequiredAffinity(pinnedTerms(terms, architectures)),
  };
  return {
    remedy: "multiArchImage",
    action: `pin the pods to ${architectures.join(" or ")} nodes`,
    steps: [{ kind: "patch", target: workload.ref, changes: [change] }],
    success: { kind: "podsRun", containers: [container.name] },
    mitigation: `${container.image} does not run on ${formatPlatform(platform)}. Use an image that does, then remove the node affinity on ${ARCHITECTURE_LABEL}.`,
  };
}

/** Terms are alternatives, so each one gets the requirement. An empty one would begin to match nodes if it did. */
export function pinnedTerms(terms: NodeSelectorTerm[] | undefined, architectures: string[]): NodeSelectorTerm[] {
  const requirement = { key: ARCHITECTURE_LABEL, operator: "In", values: architectures };
  if (!terms) return [{ matchExpressions: [requirement] }];
  return terms.map((term) =>
    isEmptyTerm(term) ? term : { ...term, matchExpressions: [...(term.matchExpressions ?? []), requirement] },
  );
}

function asRequiredAffinity(nodeSelectorTerms: NodeSelectorTerm[]): Json {
  return JSON.parse(JSON.stringify({ nodeSelectorTerms })) as Json;
}
