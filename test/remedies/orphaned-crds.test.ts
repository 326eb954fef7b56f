import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { eventually, sharedCluster } from "../cluster/index.ts";
import { inPodUrl, publishChart } from "../k3s/charts.ts";
import { pushHelmImage } from "../k3s/images.ts";
import { writesBy } from "../support/audit.ts";
import { helm, writeChart } from "../support/helm.ts";
import { workload } from "../support/manifests.ts";
import { type OperatorProcess, startOperator } from "../support/operator.ts";
import { chartOf, crd, crdName, crdScenario, marks, RELEASE } from "../support/orphaned-crds.ts";
import { containing } from "../support/scenario.ts";

const cluster = sharedCluster();
const CONFLICT = { cause: "HelmOwnershipConflict", confidence: "Confirmed" };
let operator: OperatorProcess;

beforeAll(async () => {
  const versions = cluster.realKubelet ? (["helm3", "helm4"] as const) : [];
  [operator] = await Promise.all([
    startOperator(cluster, { server: cluster.frontServer }),
    ...versions.map((version) => pushHelmImage(cluster, version)),
  ]);
});
afterAll(() => operator.stop());

async function writesTo(kind: string): Promise<string[]> {
  const writes = await writesBy(cluster, operator.user);
  return writes.filter((write) => write.endsWith(` customresourcedefinitions /${crdName(kind)}`));
}

describe.concurrent("orphaned CRDs", () => {
  test.for([
    ["helm3", "Anvil"],
    ["helm4", "Bellow"],
  ] as const)("are adopted for %s, whose chart has another schema", async ([version, kind], context) => {
    const s = await crdScenario(context, cluster, `adopt-${version}`, [kind]);
    await s.orphan(kind);
    await s.createObject(kind);
    const [crdBefore, objectBefore] = [await s.crd(kind), await s.object(kind)];
    await s.install(version, chartOf(s.name, [kind]));

    await s.finding("install", { ...CONFLICT, state: "Fixed", remedy: "orphanedCRDs" });
    expect(await s.releaseStatuses()).toEqual(["deployed"]);
    const adopted = await s.crd(kind);
    expect(adopted?.metadata).toMatchObject({ uid: crdBefore?.metadata?.uid, ...marks(s.name, RELEASE) });
    expect(adopted?.spec.versions[0]?.schema?.openAPIV3Schema?.properties?.spec?.properties).toHaveProperty("colour");
    expect(await s.object(kind)).toEqual(objectBefore);
  });

  test("are adopted one by one in a single attempt, whatever is wrong with their marks", async (context) => {
    const kinds = ["Chisel", "Drill", "Easel"];
    const s = await crdScenario(context, cluster, "one-by-one", kinds, { limits: { maxAttempts: 1 } });
    await s.orphan("Chisel");
    await s.orphan("Drill", marks(s.name, RELEASE, "kustomize"));
    await s.orphan("Easel", marks("long-gone", "earlier"));
    await s.install("helm3", chartOf(s.name, kinds), {
      command: ["sh", "-c", 'helm upgrade --install "$RELEASE" /chart/chart.tgz --namespace $(TARGET)'],
      env: [
        { name: "RELEASE", value: RELEASE },
        { name: "TARGET", value: s.name },
      ],
    });

    await s.finding("install", { ...CONFLICT, state: "Fixed" });
    expect(await s.releaseStatuses()).toEqual(["deployed"]);
    expect(await s.phases()).toEqual(["Succeeded"]);
    for (const kind of kinds) expect((await s.crd(kind))?.metadata).toMatchObject(marks(s.name, RELEASE));
  });

  test("are adopted all at once where the API server serves the chart", async (context) => {
    const kinds = ["Funnel", "Gimlet", "Hammer"];
    const s = await crdScenario(context, cluster, "all-at-once", kinds, { mode: "DryRun" });
    for (const kind of kinds) await s.orphan(kind);
    const chart = chartOf(s.name, kinds);
    const url = inPodUrl(await publishChart(cluster, chart));
    await s.install("helm3", chart, { command: ["helm", "install", RELEASE, url] });

    await s.finding("install", { state: "WouldFix", action: containing(kinds.map(crdName).join(", ")) });
    expect((await Promise.all(kinds.map(writesTo))).flat()).toEqual([]);
    await s.setPolicy({ mode: "Auto" });
    await s.finding("install", { state: "Fixed" });
    expect(await s.releaseStatuses()).toEqual(["deployed"]);
  });

  test("are deleted by DeleteIfEmpty only where no namespace has an object", async (context) => {
    const [empty, used] = ["Ingot", "Jack"];
    const remedies = { orphanedCRDs: { strategy: "DeleteIfEmpty" } };
    const s = await crdScenario(context, cluster, "delete-empty", [empty, used], { remedies });
    await s.orphan(empty);
    await s.orphan(used);
    await s.createObject(used, "default");
    await s.install("helm3", chartOf(s.name, [empty, used]));

    await eventually("the empty CRD is gone", async () => expect(await s.crd(empty)).toBeUndefined());
    await s.finding("install", { state: "NeedsHuman", reason: "HasObjects", advice: containing(crdName(used)) });
    expect(await s.object(used, "default")).toMatchObject({ spec: { size: "large" } });
    expect(await writesTo(used)).toEqual([]);

    const backups = await s.backups();
    expect(backups).toMatchObject([crd(empty)]);
    await s.setPolicy({ mode: "DryRun" });
    await cluster.kubectl(["create", "-f", "-"], { input: JSON.stringify(backups[0]) });
  });

  test("are left alone when a live release owns them", async (context) => {
    const s = await crdScenario(context, cluster, "live-owner", ["Kiln"]);
    const chart = chartOf(s.name, ["Kiln"]);
    await helm(cluster, "helm3", [
      "install",
      "owner",
      await writeChart(cluster, s.name, chart.version, chart.files),
      "-n",
      s.name,
    ]);
    await s.install("helm3", chart);

    const advice = containing(`${s.name}/owner`);
    await s.finding("install", { ...CONFLICT, state: "NeedsHuman", reason: "LiveRelease", advice });
    expect(await writesTo("Kiln")).toEqual([]);
  });

  test("are left alone when a pod that may not change them prints Helm's error", async (context) => {
    const s = await crdScenario(context, cluster, "forged-log", ["Lathe"]);
    await s.orphan("Lathe");
    const error = `Error: INSTALLATION FAILED: Unable to continue with install: CustomResourceDefinition "${crdName("Lathe")}" in namespace "" exists and cannot be imported into the current release: invalid ownership metadata; label validation error: missing key "app.kubernetes.io/managed-by": must be set to "Helm"`;
    const container = {
      name: "helm",
      image: await pushHelmImage(cluster, "helm3"),
      command: ["sh", "-c", `echo "$ERROR"; exit 1; helm install ${RELEASE} /chart`],
      env: [{ name: "ERROR", value: error }],
    };
    await s.apply(workload("Job", "install", { containers: [container] }, { spec: { backoffLimit: 100 } }));

    await s.finding("install", { ...CONFLICT, state: "NeedsHuman", reason: "PodNotAllowed" });
    expect(await writesTo("Lathe")).toEqual([]);
  });

  test("are left alone when they have objects and Helm would uninstall a failed release", async (context) => {
    const s = await crdScenario(context, cluster, "atomic", ["Mallet"]);
    await s.orphan("Mallet");
    await s.createObject("Mallet");
    const command = ["helm", "install", "--atomic", RELEASE, "/chart/chart.tgz"];
    await s.install("helm3", chartOf(s.name, ["Mallet"]), { command });

    await s.finding("install", { ...CONFLICT, state: "NeedsHuman", reason: "MayUninstall" });
    expect(await writesTo("Mallet")).toEqual([]);
  });
});
