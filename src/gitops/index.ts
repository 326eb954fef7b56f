// Read-only: where a workload's fix belongs, and what its owner would do about a repair.
import type { KubeReader } from "../kube/access.ts";
import { refOf } from "../kube/refs.ts";
import type { KubeObject } from "../model/objects.ts";
import type { Plan } from "../model/plan.ts";
import { stepsOn } from "../plan/plans.ts";
import { managerOf } from "../workloads/managers.ts";
import { argoSource } from "./argo.ts";
import { configSyncSource } from "./config-sync.ts";
import { fleetSource } from "./fleet.ts";
import { helmReleaseSource, kustomizationSource } from "./flux.ts";
import { helmSource } from "./helm.ts";
import type { Source, SourceQuery } from "./source.ts";

const FINDERS = new Map<string, (query: SourceQuery) => Promise<Source>>([
  ["Argo CD", argoSource],
  ["Flux Kustomization", kustomizationSource],
  ["Flux HelmRelease", helmReleaseSource],
  ["Fleet", fleetSource],
  ["Config Sync", configSyncSource],
  ["Helm", helmSource],
]);

export async function findSource(kube: KubeReader, object: KubeObject, plan: Plan): Promise<Source | undefined> {
  const manager = managerOf(object);
  const changes = stepsOn(plan, refOf(object)).flatMap((step) => step.changes);
  // An operator's name is the kind of an owner reference, which can be any word.
  if (!manager || manager.kind === "operator" || changes.length === 0 || plan.success.kind !== "podsRun")
    return undefined;
  return FINDERS.get(manager.tool)?.({ kube, object, manager, changes });
}
