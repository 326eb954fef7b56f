// An old k3s: helm-controller 0.12 and Helm 3.
import type { V1Deployment } from "@kubernetes/client-node";
import { afterAll, beforeAll, describe, expect, type TestContext, test } from "vitest";
import { consistently, eventually, freePort, NODE_IP, sharedCluster } from "../cluster/index.ts";
import type { Generation } from "../k3s/api.ts";
import { packChart } from "../k3s/charts.ts";
import { serveRepository } from "../k3s/node-server.ts";
import { collideWithOrphan } from "../k3s/orphan.ts";
import { createRoute, deployUserTraefik, USER_ARGUMENTS } from "../k3s/report.ts";
import { CRD_POLICY, type K3sScenario, k3sScenario } from "../k3s/scenario.ts";
import { getCrd, MANIFESTS, poseAsK3s } from "../k3s/server.ts";
import { HELM_VERSION_CHECK, publishTraefik, TRAEFIK_API, TRAEFIK_CRDS } from "../k3s/traefik.ts";
import { writesBeyondReports } from "../support/audit.ts";
import { type OperatorProcess, startOperator } from "../support/operator.ts";
import { containing, matching } from "../support/scenario.ts";

const cluster = sharedCluster();
let operator: OperatorProcess;
let stopPosing: () => Promise<void>;

beforeAll(async () => {
  stopPosing = await poseAsK3s(cluster, "0.12");
  operator = await startOperator(cluster, {
    account: "k3s-old",
    server: cluster.frontServer,
    flags: ["--log-level=debug"],
  });
});
afterAll(async () => {
  await operator.stop();
  await stopPosing();
});

const oldK3s = (context: TestContext, namespace: string, policy: object = {}, generation: Generation = "0.12") =>
  k3sScenario(context, cluster, { namespace, generation, helm: "helm3" }, policy);
const writes = () => writesBeyondReports(cluster, operator.user);
const writesAbout = async ({ name }: K3sScenario) => (await writes()).filter((write) => write.includes(name));
const traefikCrds = () => Promise.all(TRAEFIK_CRDS.map(({ metadata }) => getCrd(cluster, metadata?.name ?? "")));

/** A value in `set` is also among the Job's arguments, and in its log. */
const TOKEN = "7c41-of-the-pilot";
const HELM_VALUE = new RegExp(`${TOKEN}|keeper@example|tlschallenge`);

async function expectNoValueShown(s: K3sScenario): Promise<void> {
  const events = (await cluster.list("v1", "Event")).filter(({ source }) => JSON.stringify(source).includes("podmend"));
  expect(events).not.toEqual([]);
  for (const shown of [await s.status(), events, await s.remediations(), operator.log]) {
    expect(JSON.stringify(shown)).not.toMatch(HELM_VALUE);
  }
}

describe.concurrent("on an old k3s", () => {
  test("the report's Traefik is repaired from start to end, after DryRun has shown how", async (context) => {
    const s = await oldK3s(context, "kube-system", { mode: "DryRun" });
    const traefik = await publishTraefik(cluster, { withConditionalCrd: true });
    context.onTestFinished(() => traefik.withdraw());
    const deployFile = () => deployUserTraefik(cluster, traefik.repo, { set: { "pilot.token": TOKEN } });
    await deployFile();
    const routeUid = await createRoute(cluster, "default", "shop");
    const target = { kind: "HelmChart", namespace: "kube-system" };

    const { action } = await s.finding("traefik", {
      target,
      state: "WouldFix",
      cause: "HelmChartIncompatible",
      remedy: "helmChartConfig",
      summary: containing("9.0.0"),
    });
    for (const step of ["HelmChartConfig", "20.3.1+up20.3.0", "traefik-crd"]) expect(action).toContain(step);
    await eventually("an Event has the steps", async () => {
      const event = (await s.events("traefik")).find(({ reason }) => reason === "WouldRemediate");
      expect(event?.message).toContain(action);
    });
    await expectNoValueShown(s);
    expect(await writes()).toEqual([]);
    const [before, orphans] = [await s.chart("traefik"), await traefikCrds()];
    expect(orphans.map((crd) => crd && { ...crd.metadata?.labels })).toEqual([{}, {}, {}]);

    await s.repairTraefik();
    const adoption = { target, cause: "HelmOwnershipConflict", remedy: "orphanedCRDs" };
    const { remediation } = await s.finding("traefik-crd", { ...adoption, state: "Fixing" }, CRD_POLICY);
    await eventually("the move waits for the adoption", async () => {
      const move = (await s.remediations()).find(({ spec }) => spec.target.name === "traefik");
      expect(move?.status).toMatchObject({ phase: "Verifying", message: containing(`repair ${remediation}`) });
    });
    await s.finding("traefik-crd", { ...adoption, state: "Fixed" }, CRD_POLICY);
    const { advice } = await s.finding("traefik", { target, state: "Mitigated", action });
    for (const text of [`${MANIFESTS}/traefik.yaml`, "--no-deploy"]) expect(advice).toContain(text);
    expect(await s.phases()).toEqual(["Succeeded", "Succeeded"]);

    const after = await s.chart("traefik");
    expect(after).toMatchObject({ metadata: { uid: before?.metadata.uid }, spec: { chart: traefik.packagedUrl } });
    expect(after?.spec.repo).toBeUndefined();
    expect(JSON.stringify(after?.spec)).not.toMatch(HELM_VALUE);
    expect((await s.config("traefik"))?.spec).toEqual({ failurePolicy: "abort", valuesContent: containing(TOKEN) });
    expect((await s.chart("traefik-crd"))?.spec.chart).toBe(traefik.packagedCrdsUrl);
    const labels = { "app.kubernetes.io/managed-by": "Helm" };
    const annotations = { "meta.helm.sh/release-name": "traefik-crd", "meta.helm.sh/release-namespace": "kube-system" };
    expect(await traefikCrds()).toMatchObject(
      orphans.map((orphan, index) => ({
        metadata: { uid: orphan?.metadata?.uid, labels, annotations },
        spec: TRAEFIK_CRDS[index]?.spec,
      })),
    );
    for (const release of ["traefik", "traefik-crd"]) await s.installed(release);
    const expectTraefikToRun = async () => {
      expect((await s.get<V1Deployment>("Deployment", "traefik")).status?.availableReplicas).toBe(1);
      expect((await s.pods("traefik"))[0]?.spec?.containers[0]?.args).toEqual([
        "--log.level=ERROR",
        `--pilot.token=${TOKEN}`,
        "--entrypoints.web.http.redirections.entryPoint.to=websecure",
        ...USER_ARGUMENTS,
      ]);
      expect((await cluster.get(TRAEFIK_API, "IngressRoute", "default", "shop"))?.metadata?.uid).toBe(routeUid);
      await expectNoValueShown(s);
      s.expectNoHarm();
    };
    await expectTraefikToRun();

    // k3s restarts and applies the file again. The release is now deployed, so a second move would change a live one.
    const written = await writesAbout(s);
    await deployFile();
    await s.finding("traefik", {
      target,
      state: "NeedsHuman",
      advice: matching(/put the old value back.*--no-deploy/s),
    });
    expect(await writesAbout(s)).toEqual(written);
    await expectTraefikToRun();
  });

  const SOUND_CHART = { name: "shop", version: "1.0.0", files: {} };
  const UNFIT_CHART = { name: "shop", version: "2.0.0", files: { "templates/check.yaml": HELM_VERSION_CHECK } };

  async function expectOnlyAdvice(s: K3sScenario, cause: string): Promise<void> {
    const target = { kind: "HelmChart", namespace: s.name };
    await s.finding("shop", { target, cause, state: "NeedsHuman", advice: matching(/\w/) });
    await consistently("nothing is written", async () => expect(await writesAbout(s)).toEqual([]), 2000);
  }

  test("a chart that k3s does not package only gets advice", async (context) => {
    const s = await oldK3s(context, "k3s-unpackaged");
    await s.applyChart("shop", { chartContent: (await packChart(UNFIT_CHART)).toString("base64") });
    await expectOnlyAdvice(s, "HelmChartIncompatible");
  });

  test("a repository that cannot be reached only gets advice", async (context) => {
    const s = await oldK3s(context, "k3s-unreachable");
    await s.applyChart("shop", { repo: `http://${NODE_IP}:${await freePort()}`, chart: "shop" });
    await expectOnlyAdvice(s, "HelmChartUnreachable");
  });

  test("a deployed release whose upgrade fails only gets advice", async (context) => {
    const s = await oldK3s(context, "k3s-deployed");
    const repository = await serveRepository(SOUND_CHART, UNFIT_CHART);
    context.onTestFinished(() => repository.stop());
    await s.applyChart("shop", { repo: repository.url, chart: "shop", version: SOUND_CHART.version });
    await s.installed("shop");
    await s.applyChart("shop", { repo: repository.url, chart: "shop", version: UNFIT_CHART.version });
    await expectOnlyAdvice(s, "HelmChartIncompatible");
    expect(await s.history("shop")).toEqual(["deployed"]);
  });

  test("a CRD with objects is not adopted when the Job knows no failure policy", async (context) => {
    const s = await oldK3s(context, "k3s-no-policy", {}, "0.11");
    const { crdName, widget } = await collideWithOrphan(context, s);
    await s.finding("widgets", {
      cause: "HelmOwnershipConflict",
      state: "NeedsHuman",
      reason: "NoFailurePolicy",
    });
    await consistently("nothing is written", async () => expect(await writesAbout(s)).toEqual([]), 2000);
    expect((await getCrd(cluster, crdName))?.metadata?.labels).toBeUndefined();
    expect(await widget()).toBeDefined();
  });

  test("the stand-in notices the harm that the other tests rule out", async (context) => {
    const s = await oldK3s(context, "k3s-harm", { mode: "DryRun" });
    // Helm waits for this hook, which is never scheduled.
    const hook = JSON.stringify({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name: "hook", annotations: { "helm.sh/hook": "pre-install" } },
      spec: { schedulerName: "none", containers: [{ name: "hook", image: "none" }] },
    });
    const files = { "templates/hook.yaml": `{{ if .Values.hang }}\n${hook}\n{{ end }}` };
    const chartContent = (await packChart({ ...SOUND_CHART, files })).toString("base64");
    await s.applyChart("shop", { chartContent, set: { hang: "true" } });
    await eventually("Helm hangs", async () => {
      expect(await s.history("shop")).toEqual(["pending-install"]);
      expect(await cluster.list("v1", "Pod", s.name)).toContainEqual(
        expect.objectContaining({ status: expect.objectContaining({ phase: "Running" }) as unknown }),
      );
    });
    await s.applyChart("shop", { chartContent, set: { hang: "false" } });
    await s.installed("shop");
    expect(s.controller).toMatchObject({ killed: ["shop"], uninstalled: ["shop"] });

    await cluster.remove("helm.cattle.io/v1", "HelmChart", s.name, "shop");
    await eventually("the HelmChart is gone", async () => expect(await s.chart("shop")).toBeUndefined());
    expect(await s.history("shop")).toEqual([]);
    expect(s.controller.uninstalled).toEqual(["shop", "shop"]);
  });
});
