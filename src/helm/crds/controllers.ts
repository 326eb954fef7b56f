// Owners of a CRD other than Helm.

import { CRDS } from "../marks.ts";
import type { KubeReader } from "../../kube/access.ts";
import type { KubeObject } from "../../model/objects.ts";
import type { Refusal } from "../../model/plan.ts";
import { describeManager, type Manager, managerOf } from "../../workloads/managers.ts";
import { type Crd, listIfInstalled } from "./crd.ts";
import { clipped } from "./wording.ts";

interface Application extends KubeObject {
  status?: { resources?: { kind?: string; name?: string }[] };
}

/** Labels and annotations of tools that install CRDs and would put them back, or prune them. */
const MARKS: (Manager & { key: RegExp })[] = [
  { kind: "gitOps", tool: "Argo CD", key: /^argocd\.argoproj\.io\/tracking-id$/ },
  { kind: "gitOps", tool: "Config Sync", key: /^configmanagement\.gke\.io\/managed$/ },
  { kind: "operator", tool: "Operator Lifecycle Manager", key: /^(?:olm\.managed$|operators\.coreos\.com\/)/ },
  { kind: "operator", tool: "the add-on manager", key: /^addonmanager\.kubernetes\.io\/mode$/ },
  { kind: "operator", tool: "a k3s or Rancher controller", key: /^objectset\.rio\.cattle\.io\/hash$/ },
  { kind: "operator", tool: "kapp", key: /^kapp\.k14s\.io\/app$/ },
  { kind: "operator", tool: "clusterctl", key: /^clusterctl\.cluster\.x-k8s\.io$/ },
  {
    kind: "source",
    tool: "an apply set",
    key: /^(?:applyset\.kubernetes\.io\/part-of|config\.k8s\.io\/owning-inventory)$/,
  },
];

function managedBy(crdName: string, manager: Manager): Refusal {
  return {
    reason: manager.kind === "gitOps" ? "ManagedByGitOps" : "ManagedByOperator",
    advice: `CRD ${crdName} is managed by ${clipped(describeManager(manager))}. Turn off the chart's own CRDs, or have that owner let go of the CRD without deleting it.`,
  };
}

export function controllerRefusal(crd: Crd): Refusal | undefined {
  const { name, deletionTimestamp, labels, annotations } = crd.metadata;
  if (deletionTimestamp) {
    return {
      reason: "Terminating",
      advice: `CRD ${name} is being deleted, and Helm can go on once it is gone. If it stays, look for finalizers on its objects.`,
    };
  }
  const keys = Object.keys({ ...labels, ...annotations });
  const known = managerOf(crd);
  const manager = known && known.tool !== "Helm" ? known : MARKS.find(({ key }) => keys.some((each) => key.test(each)));
  return manager && managedBy(name, manager);
}

/** Argo CD leaves no mark on a CRD, so only its Applications tell. */
export async function argoRefusal(kube: KubeReader, names: string[]): Promise<Refusal | undefined> {
  for await (const { metadata, status } of listIfInstalled<Application>(kube, "applications.argoproj.io")) {
    const held = names.find((name) => status?.resources?.some((each) => each.kind === CRDS.kind && each.name === name));
    if (held)
      return managedBy(held, { kind: "gitOps", tool: "Argo CD", namespace: metadata.namespace, name: metadata.name });
  }
  return undefined;
}
