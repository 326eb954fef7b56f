import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { controller, imagePlan, OLD_IMAGE, object, reader } from "../../test/support/objects.ts";
import type { KubeObject, ObjectMeta } from "../model/objects.ts";
import { managerOf } from "../workloads/managers.ts";
import { howToKeep, joined, managedByOf } from "./advice.ts";
import { findSource } from "./index.ts";

const IMAGE = "/spec/template/spec/containers/0/image";
const URL = "https://example.com/shop.git";
const made = (kind: string, name: string, rest: object, metadata: Partial<ObjectMeta> = {}): KubeObject => ({
  ...object("test/v1", kind, name, metadata),
  ...rest,
});

async function look(marks: Partial<ObjectMeta>, objects: KubeObject[], forbidden: string[] = []) {
  const [web, plan] = [controller("Deployment", "web", marks), imagePlan()];
  const source = await findSource(reader(objects, forbidden), web, plan);
  const manager = managerOf(web);
  if (!manager) throw new Error("the marks name no manager");
  const fix = { manager, object: web, plan, source };
  return { ...source, advice: howToKeep(fix), patch: parse(managedByOf(fix)?.patch ?? "") as unknown };
}

describe("an Argo CD Application", () => {
  const marks = { annotations: { "argocd.argoproj.io/tracking-id": "shop:apps/Deployment:shop/web" } };
  const app = (spec: object) =>
    made("Application", "shop", { spec: { destination: { namespace: "shop" }, source: { repoURL: URL }, ...spec } });
  const ignoring = (rule: object, syncOptions = ["RespectIgnoreDifferences=true"]) => ({
    syncPolicy: { automated: { selfHeal: true }, syncOptions },
    ignoreDifferences: [{ group: "apps", kind: "Deployment", ...rule }],
  });
  const jq = (name: string) => ({
    jqPathExpressions: [`.spec.template.spec.containers[] | select(.name == "${name}") | .image`],
  });

  it.each<[string, object, boolean]>([
    ["synced by hand", {}, false],
    ["automated only", { syncPolicy: { automated: {} } }, false],
    ["selfHeal", { syncPolicy: { automated: { selfHeal: true } } }, true],
    ["selfHeal, turned off", { syncPolicy: { automated: { selfHeal: true, enabled: false } } }, false],
    ["a pointer to the field", ignoring({ jsonPointers: [IMAGE] }), false],
    ["a pointer above it", ignoring({ jsonPointers: ["/spec/template"] }), false],
    ["a pointer to another", ignoring({ jsonPointers: ["/spec/replicas", "/spec/temp"] }), true],
    ["a pointer that syncs do not respect", ignoring({ jsonPointers: [IMAGE] }, []), true],
    ["a rule for another workload", ignoring({ name: "db", jsonPointers: [IMAGE] }), true],
    ["a rule for the core group", ignoring({ group: undefined, jsonPointers: [IMAGE] }), true],
    ["jq for the container", ignoring(jq("app")), false],
    ["jq for another", ignoring(jq("db")), true],
    ["podmend's field manager", ignoring({ managedFieldsManagers: ["podmend"] }), true],
  ])("with %s", async (_, spec, selfHeal) => {
    expect((await look(marks, [app(spec)])).selfHeal).toBe(selfHeal ? "selfHeal" : undefined);
  });

  it("names its chart, and not a source that only lends files", async () => {
    const sources = [
      { repoURL: "https://example.com/charts", chart: "web", targetRevision: "2.0" },
      { repoURL: URL, ref: "values" },
    ];
    expect((await look(marks, [app({ sources })])).advice).toBe(
      "make the change in managedBy.patch in the Helm values for the chart web from https://example.com/charts (version 2.0).",
    );
  });

  it.each<[string, object, string[]]>([
    ["may not be read", {}, ["Application"]],
    ["does not deploy the workload", { destination: { namespace: "bank" } }, []],
  ])("is not shown if it %s", async (_, spec, forbidden) => {
    expect((await look(marks, [app(spec)], forbidden)).advice).toBe(
      "commit the patch in managedBy.patch to its source.",
    );
  });
});

describe("a Flux Kustomization", () => {
  const KEY = "kustomize.toolkit.fluxcd.io";
  const labels = { [`${KEY}/name`]: "apps", [`${KEY}/namespace`]: "flux" };
  const objects = (spec: object = {}, id = "shop_web_apps_Deployment", ref: object = { branch: "main" }) => [
    made(
      "Kustomization",
      "apps",
      {
        spec: { path: "./apps", sourceRef: { kind: "GitRepository", name: "git" }, ...spec },
        status: { inventory: { entries: [{ id }] } },
      },
      { namespace: "flux" },
    ),
    made("GitRepository", "git", { spec: { url: URL, ref } }, { namespace: "flux" }),
  ];

  it.each<[string, object, Record<string, string>, boolean]>([
    ["as it comes", {}, {}, true],
    ["suspended", { suspend: true }, {}, false],
    ["told to ignore the field", { ignore: [{ paths: [IMAGE], target: { kind: "Deployment" } }] }, {}, false],
    ["told to ignore it by labels", { ignore: [{ paths: [IMAGE], target: { labelSelector: "a=b" } }] }, {}, true],
    ["told not to reconcile", {}, { [`${KEY}/reconcile`]: "disabled" }, false],
    ["told only to create", {}, { [`${KEY}/ssa`]: "IfNotPresent" }, false],
  ])("%s", async (_, spec, annotations, selfHeal) => {
    expect((await look({ labels, annotations }, objects(spec))).selfHeal).toBe(
      selfHeal ? "drift correction" : undefined,
    );
  });

  it.each<[string | undefined, KubeObject[], string[]]>([
    [`the repository ${URL} (path ./apps, revision main)`, objects(), []],
    ["GitRepository flux/git (path ./apps)", objects(), ["GitRepository"]],
    [undefined, objects(), ["Kustomization"]],
    [undefined, objects({}, "bank_web_apps_Deployment"), []],
  ])("is in %s", async (location, all, forbidden) =>
    expect((await look({ labels }, all, forbidden)).location).toBe(location),
  );

  it.each<[object, string]>([
    [{ branch: "main", tag: "" }, "main"],
    [{ branch: "main", tag: "v1" }, "v1"],
    [{ tag: "v1", semver: "1.x" }, "1.x"],
    [{ branch: "main", semver: "1.x", name: "refs/heads/release/1" }, "release/1"],
    [{ name: "refs/tags/v2" }, "v2"],
    [{ name: "refs/pull/7/head" }, "refs/pull/7/head"],
    [{ name: "refs/heads/main", commit: "0a1b2c" }, "0a1b2c"],
    [{ semver: "1.x", digest: "sha256:0a" }, "sha256:0a"],
  ])("with the ref %j is at revision %s", async (ref, revision) => {
    expect((await look({ labels }, objects({}, undefined, ref))).location).toContain(`revision ${revision})`);
  });
});

describe("Config Sync", () => {
  const synced = (annotations: Record<string, string>) =>
    look({ labels: { "app.kubernetes.io/managed-by": "configmanagement.gke.io" }, annotations }, []);

  it("heals, unless it is told to ignore mutations", async () => {
    expect((await synced({})).selfHeal).toBe("drift correction");
    expect((await synced({ "client.lifecycle.config.k8s.io/mutation": "ignore" })).selfHeal).toBeUndefined();
  });

  it.each<[unknown, string]>([
    [
      { repo: "https://ann:hunter2@example.com/shop.git", branch: "main", rev: "HEAD" },
      `to the repository ${URL} (path apps/web.yaml, revision main).`,
    ],
    [{ repo: URL, branch: "master", rev: "v1" }, "revision v1)."],
    [{ repo: "example.com/config:v1" }, "to the repository example.com/config:v1 (path apps/web.yaml)."],
    [
      { repo: "https://example.com/charts", rev: "2.0" },
      "Helm values for the chart from https://example.com/charts (version 2.0).",
    ],
    [{ repo: 7 }, "to its source."],
    ["{cut", "to its source."],
  ])("with the context %j advises %s", async (context, advice) => {
    const annotations = {
      "configsync.gke.io/git-context": typeof context === "string" ? context : JSON.stringify(context),
      "configmanagement.gke.io/source-path": "apps/web.yaml",
    };
    expect((await synced(annotations)).advice).toContain(advice);
  });
});

const HELM = {
  labels: { "app.kubernetes.io/managed-by": "Helm" },
  annotations: { "meta.helm.sh/release-name": "web", "meta.helm.sh/release-namespace": "shop" },
};

function release(more: object = {}): KubeObject {
  const stored = { manifest: JSON.stringify(controller("Deployment")), config: { image: OLD_IMAGE }, ...more };
  const data = { release: Buffer.from(gzipSync(JSON.stringify(stored)).toString("base64")).toString("base64") };
  return made("Secret", "web.v1", { data }, { labels: { name: "web", version: "1", status: "deployed" } });
}

it.each<[object, string | undefined]>([
  [{ driftDetection: { mode: "enabled" } }, "drift detection"],
  [{ driftDetection: { mode: "warn" } }, undefined],
  [{ driftDetection: { mode: "enabled" }, suspend: true }, undefined],
  [{ driftDetection: { mode: "enabled", ignore: [{ paths: [IMAGE] }] } }, undefined],
])("a Flux HelmRelease with %j heals by %s", async (spec, selfHeal) => {
  const labels = { "helm.toolkit.fluxcd.io/name": "web", "helm.toolkit.fluxcd.io/namespace": "shop" };
  expect((await look({ ...HELM, labels }, [made("HelmRelease", "web", { spec })])).selfHeal).toBe(selfHeal);
});

it.each([true, false])("Fleet shows its repository, and correctDrift %s", async (enabled) => {
  const marks = {
    labels: { "objectset.rio.cattle.io/hash": "a" },
    annotations: { ...HELM.annotations, "objectset.rio.cattle.io/id": "default-web" },
  };
  const found = await look(marks, [
    made(
      "BundleDeployment",
      "web",
      { spec: { correctDrift: { enabled } }, status: { release: "shop/web:3" } },
      { labels: { "fleet.cattle.io/repo-name": "git" } },
    ),
    made("GitRepo", "git", { spec: { repo: URL, paths: ["web"] } }, { namespace: "fleet-local" }),
  ]);
  expect(found).toMatchObject({
    location: `the repository ${URL} (path web)`,
    selfHeal: enabled ? "correctDrift" : undefined,
  });
});

describe("a Helm release", () => {
  const chart = (spec: object = {}) => made("HelmChart", "web", { spec });
  const config = (spec: object) => made("HelmChartConfig", "web", { spec });
  const env = [{ name: "FAILURE_POLICY", value: "reinstall" }];
  const job = controller("Job", "helm-install-web", {}, [{ name: "helm", image: "helm", env }]);
  const crd = made("CustomResourceDefinition", "helmcharts.helm.cattle.io", {});

  it.each<[string, KubeObject[], boolean, string[]?]>([
    ["no HelmChart", [], false],
    ["the default policy", [chart()], true],
    ["another namespace's HelmChart", [chart({ targetNamespace: "bank" })], false],
    ["retry", [chart({ failurePolicy: "retry" })], false],
    ["abort, overridden", [chart({ failurePolicy: "abort" }), config({ failurePolicy: "reinstall" })], true],
    ["forced conflicts", [chart(), config({ forceConflicts: true })], false],
    ["forced conflicts that its Job does not know", [chart({ forceConflicts: true }), job], true],
    ["client-side upgrades", [chart({ serverSide: "false" })], false],
    ["HelmCharts that may not be read", [crd], true, ["HelmChart"]],
    ["no right to an API that is not there", [], false, ["HelmChart"]],
    ["a config that may not be read", [chart({ failurePolicy: "abort" })], true, ["HelmChartConfig"]],
  ])("applied server-side, with %s", async (_, objects, isAtRisk, forbidden) => {
    const { hazard } = await look(HELM, [release({ apply_method: "ssa" }), ...objects], forbidden);
    expect(hazard !== undefined).toBe(isAtRisk);
  });

  it.each<[string, KubeObject[], object]>([
    [
      "spec.set",
      [chart({ set: { image: OLD_IMAGE } })],
      { kind: "HelmChart", spec: { set: { image: expect.any(String) } } },
    ],
    [
      "the config's structured values",
      [chart({ failurePolicy: "retry" }), config({ values: { image: OLD_IMAGE } })],
      { kind: "HelmChartConfig", spec: { failurePolicy: "retry", values: { image: expect.any(String) } } },
    ],
  ])("is fixed in %s, where that would win", async (_, objects, patch) => {
    expect((await look(HELM, [release(), ...objects])).patch).toMatchObject(patch);
  });

  it.each<[string, KubeObject, string[]]>([
    ["may not be read", release(), ["Secret"]],
    ["does not have the workload", release({ manifest: "" }), []],
  ])("gives no command if it %s", async (_, stored, forbidden) => {
    expect((await look(HELM, [stored], forbidden)).advice).toBe("make the same change in the release's values.");
  });

  it("takes the settings of all containers in one upgrade, or of none", () => {
    const [a, b] = ["a", "b"].map((key) => ({ settings: [{ path: [key], value: "1" }] }));
    expect(joined([a, b, a])?.settings?.map(({ path }) => path)).toEqual([["a"], ["b"]]);
    expect(joined([a, {}])?.settings).toBeUndefined();
  });
});
