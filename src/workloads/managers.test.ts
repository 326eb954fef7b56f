import { describe, expect, it } from "vitest";
import { controller, object, ownedBy } from "../../test/support/objects.ts";
import type { Labels, ObjectMeta } from "../model/objects.ts";
import { describeManager, managerOf } from "./managers.ts";

type Marks = Partial<ObjectMeta>;
const MANAGED_BY = "app.kubernetes.io/managed-by";
const helm = {
  labels: { [MANAGED_BY]: "Helm", "app.kubernetes.io/instance": "web" },
  annotations: { "meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": "shop" },
};
const tracked = (id: string): Marks => ({ annotations: { "argocd.argoproj.io/tracking-id": id } });
const flux = (tool: string): Marks => ({
  labels: { [`${tool}.toolkit.fluxcd.io/name`]: "apps", [`${tool}.toolkit.fluxcd.io/namespace`]: "flux" },
});
const objectSet = (marks: Labels): Marks => ({
  labels: { "objectset.rio.cattle.io/hash": "1" },
  annotations: Object.fromEntries(
    Object.entries(marks).map(([key, value]) => [`objectset.rio.cattle.io/${key}`, value]),
  ),
});
const configSync = (annotations: Labels = {}): Marks => ({
  labels: { [MANAGED_BY]: "configmanagement.gke.io" },
  annotations,
});
const syncedBy = (manager: string): Marks =>
  configSync({
    "configmanagement.gke.io/managed": "enabled",
    "configsync.gke.io/resource-id": "apps_deployment_shop_web",
    "configsync.gke.io/manager": manager,
  });
const both = (a: Marks, b: Marks): Marks => ({
  ...a,
  ...b,
  labels: { ...a.labels, ...b.labels },
  annotations: { ...a.annotations, ...b.annotations },
});
const ofPrometheus = ownedBy(object("monitoring.coreos.com/v1", "Prometheus", "main"));
const ofService = objectSet({ "owner-gvk": "/v1, Kind=Service", "owner-name": "lb" });

describe("managerOf", () => {
  it.each<[Marks, string, string]>([
    [helm, "source", "Helm release shop/web"],
    [
      objectSet({ "owner-gvk": "k3s.cattle.io/v1, Kind=Addon", "owner-name": "coredns" }),
      "source",
      "k3s Addon coredns",
    ],
    [tracked("store:apps/Deployment:shop/web"), "gitOps", "Argo CD store"],
    [{ labels: { "argocd.argoproj.io/instance": "store" } }, "gitOps", "Argo CD store"],
    [{ ...helm, managedFields: [{ manager: "argocd-controller", operation: "Update" }] }, "gitOps", "Argo CD web"],
    [flux("kustomize"), "gitOps", "Flux Kustomization flux/apps"],
    [both(helm, flux("helm")), "gitOps", "Flux HelmRelease flux/apps"],
    [both(helm, objectSet({ id: "bundle" })), "gitOps", "Fleet bundle"],
    [{ labels: { [MANAGED_BY]: "strimzi-cluster-operator" } }, "operator", "strimzi-cluster-operator"],
    [configSync(), "gitOps", "Config Sync"],
    [syncedBy(":root"), "gitOps", "Config Sync config-management-system/root-sync"],
    [syncedBy(":root_platform"), "gitOps", "Config Sync config-management-system/platform"],
    [both(syncedBy("shop"), helm), "gitOps", "Config Sync shop/repo-sync"],
    [both(ofPrometheus, configSync()), "operator", "Prometheus shop/main"],
    [ofPrometheus, "operator", "Prometheus shop/main"],
    [ofService, "operator", "Service lb"],
    // Operators copy their owner's labels, and `gitOps: Apply` must not reach their objects through those.
    [both(ofPrometheus, flux("helm")), "operator", "Prometheus shop/main"],
    [both(ofService, flux("helm")), "operator", "Service lb"],
  ])("reads marks %#", (marks, kind, description) => {
    const manager = managerOf(controller("Deployment", "web", marks));
    expect(manager && [manager.kind, describeManager(manager)]).toEqual([kind, description]);
  });

  it.each<[string, Marks]>([
    ["no marks", {}],
    ["the labels of helm template", { labels: helm.labels }],
    ["Config Sync's marks on a clone", configSync({ "configsync.gke.io/resource-id": "apps_deployment_shop_api" })],
    ["Config Sync's opt-out", configSync({ "configmanagement.gke.io/managed": "disabled" })],
    ["a tracking id copied from another name", tracked("store:apps/Deployment:shop/api")],
    ["a tracking id copied from another kind", tracked("store:example.com/Shop:shop/web")],
  ])("finds none from %s", (_, marks) => expect(managerOf(controller("Deployment", "web", marks))).toBeUndefined());
});
