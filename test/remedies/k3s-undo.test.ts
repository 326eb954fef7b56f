// A recent k3s: helm-controller 0.17 and Helm 4. Its API appears only after the operator has started.
import type { V1Job } from "@kubernetes/client-node";
import { stringify } from "yaml";
import { afterAll, beforeAll, describe, expect, type TestContext, test } from "vitest";
import { eventually, sharedCluster } from "../cluster/index.ts";
import { HELM_API } from "../k3s/api.ts";
import { CHART_LABEL } from "../k3s/job.ts";
import { collideWithOrphan } from "../k3s/orphan.ts";
import { createRoute, deployUserTraefik } from "../k3s/report.ts";
import { type K3sScenario, k3sScenario } from "../k3s/scenario.ts";
import { getCrd, poseAsK3s } from "../k3s/server.ts";
import { CRASHING_ARGUMENT, publishTraefik, TRAEFIK_API, UNRENDERABLE } from "../k3s/traefik.ts";
import { workload } from "../support/manifests.ts";
import { type OperatorProcess, startOperator } from "../support/operator.ts";
import { scenario } from "../support/scenario.ts";

const cluster = sharedCluster();
let operator: OperatorProcess;

beforeAll(async () => {
  operator = await startOperator(cluster, { account: "k3s-recent", server: cluster.frontServer });
});
afterAll(() => operator.stop());

const recentK3s = (context: TestContext, namespace: string) =>
  k3sScenario(context, cluster, { namespace, generation: "0.17", helm: "helm4" });

function helmSays(s: K3sScenario, text: string): Promise<void> {
  return eventually(`traefik's Helm says "${text}"`, async () => {
    const [pod] = await cluster.list("v1", "Pod", s.name, `${CHART_LABEL}=traefik`);
    expect(await cluster.api("GET", `/api/v1/namespaces/${s.name}/pods/${pod?.metadata?.name}/log`)).toContain(text);
  });
}

/** Resolves once podmend has moved a HelmChart with these `values`, and with values in all its other fields too. */
async function moveTraefik(context: TestContext, values: object, verify?: object) {
  const s = await recentK3s(context, "kube-system");
  await s.repairTraefik(verify);
  const traefik = await publishTraefik(cluster);
  context.onTestFinished(() => traefik.withdraw());
  const stringData = { "pilot.yaml": stringify({ pilot: { token: "from-a-secret" } }) };
  await s.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "pilot" }, stringData });
  context.onTestFinished(() => cluster.remove("v1", "Secret", s.name, "pilot"));
  const valuesSecrets = [{ name: "pilot", keys: ["pilot.yaml"] }];
  await deployUserTraefik(cluster, traefik.repo, { values, valuesSecrets, set: { "logs.general.level": "INFO" } });
  const before = await s.chart("traefik");
  const routeUid = await createRoute(cluster, "default", "shop");
  await eventually("the values have moved", async () => {
    expect((await s.chart("traefik"))?.spec.chart).toBe(traefik.packagedUrl);
    expect((await s.config("traefik"))?.spec).toMatchObject({ valuesSecrets });
  });

  async function expectUndo(): Promise<void> {
    await s.finding("traefik", { state: "Reverted", target: { kind: "HelmChart" } });
    const after = await s.chart("traefik");
    expect(after?.metadata.uid).toBe(before?.metadata.uid);
    expect(after?.spec).toEqual(before?.spec);
    expect((await s.config("traefik"))?.spec).toEqual({ failurePolicy: "abort" });
    expect((await s.chart("traefik-crd"))?.spec.chart).toBe(traefik.packagedCrdsUrl);
    await s.installed("traefik-crd");
    // An uninstall would come with the restored chart's first run.
    await helmSays(s, "Helm >= 9.0.0 is required");
    expect((await cluster.get(TRAEFIK_API, "IngressRoute", "default", "shop"))?.metadata?.uid).toBe(routeUid);
    s.expectNoHarm();
  }
  return { s, expectUndo };
}

test("without the helm.cattle.io API, the operator repairs an image", async (context) => {
  await expect(cluster.api("GET", `/apis/${HELM_API}`)).rejects.toMatchObject({ status: 404 });
  const s = await scenario(context, cluster, "before-k3s");
  const { broken, fixed } = await s.pushBrokenAndRebuild();
  await s.apply(workload("Deployment", "web", broken));
  await s.finding("web", { state: "Fixed" });
  await s.runs("web", fixed);
  expect(await s.condition("Blocked")).toMatchObject({ status: "False" });
});

describe.concurrent("once that API has appeared", () => {
  beforeAll(() => poseAsK3s(cluster, "0.17"));

  describe("a move that does not help is undone", () => {
    // There is only one kube-system/traefik.
    const inTurn = { concurrent: false };

    test("when the packaged chart does not render", inTurn, async (context) => {
      const { s, expectUndo } = await moveTraefik(context, UNRENDERABLE);
      await helmSays(s, "deployment.kind must be Deployment");
      await expectUndo();
      expect(await s.history("traefik")).toEqual([]);
    });

    test("when its pod crashes, and the release stays", inTurn, async (context) => {
      // The kubelet may be slow to report the crash.
      const patient = { stableFor: "20s", timeout: "21s" };
      const { s, expectUndo } = await moveTraefik(context, { additionalArguments: [CRASHING_ARGUMENT] }, patient);
      await s.installed("traefik");
      expect((await s.podSpec("Deployment", "traefik")).containers[0]?.args).toEqual([
        "--log.level=INFO",
        "--pilot.token=from-a-secret",
        "--entrypoints.web.http.redirections.entryPoint.to=websecure",
        CRASHING_ARGUMENT,
      ]);
      await expectUndo();
      expect((await s.history("traefik")).at(-1)).toBe("deployed");
    });
  });

  test("`reinstall` is made safe before a CRD that has objects is adopted", async (context) => {
    const s = await recentK3s(context, "k3s-reinstall");
    const { crdName, widget } = await collideWithOrphan(context, s);
    const before = await widget();
    await s.finding("widgets", { state: "Fixed", cause: "HelmOwnershipConflict", target: { kind: "HelmChart" } });
    await s.installed("widgets");
    expect(await s.history("widgets")).not.toContain("failed");
    expect((await getCrd(cluster, crdName))?.metadata?.annotations).toMatchObject({
      "meta.helm.sh/release-name": "widgets",
    });
    expect(await widget()).toEqual(before);
    s.expectNoHarm();

    const job = await s.get<V1Job>("Job", "helm-install-widgets");
    expect(job.spec?.template.spec?.containers[0]?.env).toContainEqual({ name: "FAILURE_POLICY", value: "abort" });
    const writes = (await cluster.auditLog()).filter(
      ({ user, verb, objectRef }) =>
        user.username === operator.user &&
        ["create", "patch"].includes(verb) &&
        (objectRef?.name === crdName || (objectRef?.resource === "helmchartconfigs" && objectRef.namespace === s.name)),
    );
    expect(writes.map(({ objectRef }) => objectRef?.resource)).toEqual([
      "helmchartconfigs",
      "customresourcedefinitions",
    ]);
    const safeSince = Date.parse(String(job.metadata?.creationTimestamp));
    expect(safeSince).toBeLessThanOrEqual(Date.parse(writes[1]?.requestReceivedTimestamp ?? ""));
  });
});
