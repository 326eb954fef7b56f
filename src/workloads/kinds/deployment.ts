import type { Workload } from "../workload.ts";
import { childrenOf, podsOf, type Templated, templatedWorkload } from "./templated.ts";

export function deployment(object: Templated<{ paused?: boolean }>): Workload {
  const { namespace, name } = object.metadata;
  const { selector, paused } = object.spec;
  const resume = `kubectl -n ${namespace} rollout resume deployment/${name}`;
  return {
    ...templatedWorkload(object, "controller"),
    obstacle: paused
      ? { reason: "Paused", advice: `The rollout is paused, so a change could not be checked. Run: ${resume}.` }
      : undefined,
    async listPods(kube) {
      const replicaSets = await childrenOf(kube, object, { apiVersion: "apps/v1", kind: "ReplicaSet" }, selector);
      return podsOf(kube, replicaSets, selector);
    },
  };
}

export function replicaSet(object: Templated): Workload {
  return templatedWorkload(object, "onDelete");
}
