// On helm-controller 0.17 a Job can complete although its release has failed.
import { afterAll, beforeAll, describe, expect, type TestContext, test } from "vitest";
import { consistently, eventually, sharedCluster } from "../cluster/index.ts";
import { HELM_API } from "../k3s/api.ts";
import { packChart } from "../k3s/charts.ts";
import { collideWithOrphan } from "../k3s/orphan.ts";
import { type K3sScenario, k3sScenario } from "../k3s/scenario.ts";
import { poseAsK3s } from "../k3s/server.ts";
import { type OperatorProcess, startOperator } from "../support/operator.ts";
import { containing } from "../support/scenario.ts";

const cluster = sharedCluster();
let operator: OperatorProcess;

beforeAll(() => poseAsK3s(cluster, "0.17"));
beforeAll(async () => {
  operator = await startOperator(cluster, { account: "k3s-failed-release", server: cluster.frontServer });
});
afterAll(() => operator.stop());

/** The API refuses it once Helm has stored the revision. */
const SERVICE = {
  "templates/service.yaml": `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: {{ .Values.port | default 99999 }} }]}}`,
};
const FAILED = { target: { kind: "HelmChart" }, cause: "HelmReleaseStuck", confidence: "Confirmed" };

const k3s = (context: TestContext, namespace: string, policy?: object) =>
  k3sScenario(context, cluster, { namespace, generation: "0.17", helm: "helm4" }, policy);

/** Resolves with the function that changes the HelmChart's port. */
async function loopUnderRetry(s: K3sScenario, fieldManager: string) {
  const config = {
    apiVersion: HELM_API,
    kind: "HelmChartConfig",
    metadata: { name: "web" },
    spec: { failurePolicy: "retry" },
  };
  await cluster.api(
    "POST",
    `/apis/${HELM_API}/namespaces/${s.name}/helmchartconfigs?fieldManager=${fieldManager}`,
    config,
  );
  const chartContent = (await packChart({ name: "web", version: "1.0.0", files: SERVICE })).toString("base64");
  await s.applyChart("web", { chartContent });
  return (port: number) => s.applyChart("web", { chartContent, set: { port } });
}

async function expectStillFailing(s: K3sScenario): Promise<void> {
  expect((await s.status()).findings).toMatchObject([FAILED]);
}

async function expectNoMoreRevisions(s: K3sScenario, release: string): Promise<void> {
  await eventually("the Job waits for a person", async () => {
    expect(await s.kubectl("logs", `job/helm-install-${release}`)).toContain("waiting for operator intervention");
  });
  const revision = await s.revision(release);
  const isSettled = async () => {
    await expectStillFailing(s);
    expect(await s.revision(release)).toBe(revision);
  };
  await consistently("the finding stays, and no revision is added", isSettled, 10_000);
  expect(s.controller.uninstalled).toEqual([]);
}

describe.concurrent("a release that keeps failing", () => {
  test("after its CRD was adopted ends the repair, and stays a finding", async (context) => {
    const s = await k3s(context, "k3s-fails-later");
    const { widget } = await collideWithOrphan(context, s, SERVICE);
    await s.finding("widgets", { ...FAILED, state: "NeedsHuman", summary: containing('Service "web" is invalid') });
    expect(await s.phases()).toEqual(["Failed"]);
    await expectNoMoreRevisions(s, "widgets");
    expect(await s.history("widgets")).toEqual(["failed"]);
    expect(await widget()).toBeDefined();
  });

  test("under a retry that podmend set gets abort, but not in DryRun", async (context) => {
    const s = await k3s(context, "k3s-own-retry", { mode: "DryRun" });
    await loopUnderRetry(s, "podmend");
    await s.finding("web", { ...FAILED, state: "WouldFix", action: containing("abort") });
    expect((await s.config("web"))?.spec).toEqual({ failurePolicy: "retry" });
    await s.setPolicy({ mode: "Auto" });
    await s.finding("web", { ...FAILED, state: "NeedsHuman" });
    expect((await s.config("web"))?.spec).toEqual({ failurePolicy: "abort" });
    await expectNoMoreRevisions(s, "web");
  });

  test("under a person's retry is a finding until it is deployed, and the policy stays", async (context) => {
    const s = await k3s(context, "k3s-their-retry");
    const setPort = await loopUnderRetry(s, "kubectl-create");
    await s.finding("web", { ...FAILED, state: "NeedsHuman", advice: containing("every few seconds") });
    const revision = await s.revision("web");
    await consistently("the finding stays", () => expectStillFailing(s), 12_000);
    await eventually("the Job is made again", async () => expect(await s.revision("web")).toBeGreaterThan(revision));
    expect((await s.config("web"))?.spec).toEqual({ failurePolicy: "retry" });
    await setPort(80);
    await s.installed("web");
    await eventually("the finding is gone", async () => expect((await s.status()).findings ?? []).toEqual([]));
  });
});
