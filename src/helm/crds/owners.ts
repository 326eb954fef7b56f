// Whether a CRD has an owner: a controller, a GitOps tool or another Helm release.
import type { KubeReader } from "../../kube/access.ts";
import { isStatus } from "../../kube/errors.ts";
import { describeRef } from "../../kube/refs.ts";
import type { ReleaseName } from "../../model/evidence.ts";
import type { KubeObject } from "../../model/objects.ts";
import { Refused } from "../../model/refused.ts";
import type { HelmChart } from "../../workloads/kinds/helm-chart.ts";
import { describeManager, type Manager, managerOf } from "../../workloads/managers.ts";
import { releaseOf } from "../helm-charts.ts";
import { objectsIn } from "../manifests.ts";
import { CRDS, marksOf } from "../marks.ts";
import { historyOf, isReleaseName, listRevisions, type Revision } from "../releases.ts";
import { preinstalledCrds } from "./chart-crds.ts";
import { clipped, type Crd, describeRelease, listIfInstalled } from "./crd.ts";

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

function managedBy(crdName: string, manager: Manager): Refused {
  return new Refused(
    manager.kind === "gitOps" ? "ManagedByGitOps" : "ManagedByOperator",
    `CRD ${crdName} is managed by ${clipped(describeManager(manager))}. Turn off the chart's own CRDs, or have that owner let go of the CRD without deleting it.`,
  );
}

export function checkNoController(crd: Crd): void {
  const { name, deletionTimestamp, labels, annotations } = crd.metadata;
  if (deletionTimestamp) {
    const advice = `CRD ${name} is being deleted, and Helm can go on once it is gone. If it stays, look for finalizers on its objects.`;
    throw new Refused("Terminating", advice);
  }
  const keys = Object.keys({ ...labels, ...annotations });
  const known = managerOf(crd);
  const manager = known && known.tool !== "Helm" ? known : MARKS.find(({ key }) => keys.some((each) => key.test(each)));
  if (manager) throw managedBy(name, manager);
}

/** Argo CD leaves no mark on a CRD, so only its Applications tell. */
export async function checkNotInArgo(kube: KubeReader, names: string[]): Promise<void> {
  for await (const { metadata, status } of listIfInstalled<Application>(kube, "applications.argoproj.io")) {
    const held = names.find((name) => status?.resources?.some((each) => each.kind === CRDS.kind && each.name === name));
    if (held)
      throw managedBy(held, { kind: "gitOps", tool: "Argo CD", namespace: metadata.namespace, name: metadata.name });
  }
}

// Whether a CRD is another release's. That release's uninstall would delete it, whatever its marks say by then.

interface FluxRelease extends KubeObject {
  spec?: { releaseName?: string; targetNamespace?: string };
  status?: { history?: ReleaseName[] };
}

export const HELM_CHART_CRD = "helmcharts.helm.cattle.io";
const CURRENT_REVISIONS = "status notin (superseded,uninstalled)";

function isSame(a: ReleaseName, b: ReleaseName): boolean {
  return a.name === b.name && a.namespace === b.namespace;
}

function liveRelease(finding: string): Refused {
  const advice = `${finding} Two releases cannot share a CRD: turn off the CRDs in this chart. Do not uninstall the other release to free it, since that deletes the CRD and all its objects.`;
  return new Refused("LiveRelease", advice);
}

async function hasLiveRecords(kube: KubeReader, release: ReleaseName): Promise<boolean> {
  const newest = (await historyOf(kube, release)).at(-1);
  return newest !== undefined && newest.status !== "uninstalled";
}

/** Flux shortens a long name, which then shows only in the history. */
function fluxReleasesOf({ metadata, spec, status }: FluxRelease): ReleaseName[] {
  const name =
    spec?.releaseName || (spec?.targetNamespace ? `${spec.targetNamespace}-${metadata.name}` : metadata.name);
  return [{ name, namespace: spec?.targetNamespace || (metadata.namespace ?? "") }, ...(status?.history ?? [])];
}

/** Why the marked release counts as alive. With an empty namespace, any other release of that name does. */
async function signOfLife(kube: KubeReader, marked: ReleaseName, own: ReleaseName): Promise<string | undefined> {
  const isMeant = (release: ReleaseName): boolean =>
    !isSame(release, own) && isSame(release, { ...marked, namespace: marked.namespace || release.namespace });
  const namedBy = ({ kind, metadata }: KubeObject): string => `${describeRef({ kind, ...metadata })} installs`;
  try {
    if (isReleaseName({ ...marked, namespace: marked.namespace || own.namespace })) {
      for await (const { release } of listRevisions(
        kube,
        `name=${marked.name},${CURRENT_REVISIONS}`,
        marked.namespace || undefined,
      )) {
        if (isMeant(release) && (await hasLiveRecords(kube, release))) return "is still installed";
      }
    }
    for await (const chart of listIfInstalled<HelmChart>(kube, HELM_CHART_CRD)) {
      if (isMeant(releaseOf(chart))) return namedBy(chart);
    }
    for await (const flux of listIfInstalled<FluxRelease>(kube, "helmreleases.helm.toolkit.fluxcd.io")) {
      if (fluxReleasesOf(flux).some(isMeant)) return namedBy(flux);
    }
    return undefined;
  } catch (error) {
    if (isStatus(error, 403)) return "counts as installed, since podmend may not look for it";
    throw error;
  }
}

export async function checkMarkedRelease(kube: KubeReader, crds: Crd[], own: ReleaseName): Promise<void> {
  const checked = [own];
  for (const crd of crds) {
    const { releaseName: name, releaseNamespace: namespace = "" } = marksOf(crd);
    if (!name || checked.some((release) => isSame(release, { name, namespace }))) continue;
    checked.push({ name, namespace });
    const sign = await signOfLife(kube, { name, namespace }, own);
    if (sign)
      throw liveRelease(`CRD ${crd.metadata.name} belongs to ${describeRelease({ name, namespace })}, which ${sign}.`);
  }
}

async function inManifest(revision: Revision, names: string[]): Promise<string | undefined> {
  const manifest = await revision.manifest();
  if (!manifest || !names.some((name) => manifest.includes(name))) return undefined;
  return objectsIn(manifest, [CRDS.kind]).find(({ metadata }) => names.includes(metadata.name))?.metadata.name;
}

/** Such a CRD has no marks and is in no manifest. One that a failed install left behind is a true orphan. */
async function inCrdsFolder(revision: Revision, names: string[]): Promise<string | undefined> {
  if (revision.status !== "deployed") return undefined;
  return preinstalledCrds(await revision.crdFiles()).find((name) => names.includes(name));
}

/** A damaged record is passed over, since Helm cannot uninstall by it either. */
export async function checkStoredManifests(kube: KubeReader, names: string[], own: ReleaseName): Promise<void> {
  for await (const revision of listRevisions(kube, CURRENT_REVISIONS)) {
    if (isSame(revision.release, own)) continue;
    const templated = await inManifest(revision, names);
    const held = templated ?? (await inCrdsFolder(revision, names));
    if (held && (await hasLiveRecords(kube, revision.release))) {
      const found = `CRD ${held} is in the ${templated ? "manifest" : "crds folder"} of ${describeRelease(revision.release)}`;
      if (templated) throw liveRelease(`${found}.`);
      const advice = `${found}, which is deployed and relies on it. Turn off the CRDs in this chart.`;
      throw new Refused("LiveRelease", advice);
    }
  }
}
