// The bug report's HelmChart on the oldest and the newest helm-controller. test/remedies/k3s-report.test.ts has the one between.
import { afterAll, beforeAll, describe, expect, type TestContext, test } from "vitest";
import { stringify } from "yaml";
import { consistently, sharedCluster } from "../cluster/index.ts";
import { createRoute, deployUserTraefik, USER_ARGUMENTS, USER_VALUES } from "../k3s/report.ts";
import { type K3sScenario, k3sScenario } from "../k3s/scenario.ts";
import { poseAsK3s } from "../k3s/server.ts";
import { publishTraefik, TRAEFIK_API } from "../k3s/traefik.ts";
import { type OperatorProcess, startOperator } from "../support/operator.ts";
import { AUTO_RULES, accountWith } from "../support/rights.ts";
import { containing, matching } from "../support/scenario.ts";

const cluster = sharedCluster();
const target = { kind: "HelmChart" };
const ACCOUNT = "k3s-traefik";
let operator: OperatorProcess;

beforeAll(async () => {
  operator = await startOperator(cluster, { account: ACCOUNT, server: cluster.frontServer });
});
afterAll(() => operator.stop());

/** The report's values, and more. */
function valuesWith(websecure: object, more: object = {}): { valuesContent: string } {
  const ports = { ...USER_VALUES.ports, websecure: { tls: { enabled: true }, ...websecure } };
  return { valuesContent: stringify({ ...USER_VALUES, ports, ...more }) };
}

async function breakTraefik(context: TestContext, generation: "0.11" | "0.17", values = valuesWith({})) {
  const ofToday = generation === "0.17";
  const options = { namespace: "kube-system", generation, helm: ofToday ? "helm4" : "helm3" } as const;
  const s = await k3sScenario(context, cluster, options, { mode: "DryRun" });
  const traefik = await publishTraefik(cluster, { ofToday });
  context.onTestFinished(() => traefik.withdraw());
  await deployUserTraefik(cluster, traefik.repo, values);
  return s;
}

async function expectBothDeployed(s: K3sScenario, action: string | undefined): Promise<void> {
  // The move must leave its slot to the adoption that it waits for.
  await s.setPolicy({ mode: "Auto", limits: { maxConcurrent: 1 } });
  await s.finding("traefik-crd", { target, state: "Fixed", action: containing("adopt 3 CRDs") });
  await s.finding("traefik", { target, state: "Mitigated", action });
  for (const release of ["traefik", "traefik-crd"]) await s.installed(release);
  s.expectNoHarm();
}

describe("on helm-controller 0.11, which has no failure policy", () => {
  beforeAll(() => poseAsK3s(cluster, "0.11"));

  test("the CRDs are adopted before Traefik's own route is in them", async (context) => {
    const s = await breakTraefik(context, "0.11");
    const { action } = await s.finding("traefik", { target, state: "WouldFix", action: containing("3 leftover CRDs") });
    expect(action).not.toContain("failurePolicy");
    await expectBothDeployed(s, action);
    expect(await cluster.get(TRAEFIK_API, "IngressRoute", s.name, "traefik-dashboard")).toBeDefined();
    expect(Object.keys((await s.config("traefik"))?.spec ?? {})).toEqual(["valuesContent"]);
  });

  test("with a route of the user's, the dry run says why it cannot finish, and Auto does not begin", async (context) => {
    const s = await breakTraefik(context, "0.11");
    await s.setPolicy({ mode: "DryRun", suspend: true });
    await createRoute(cluster, "default", "shop");
    await s.setPolicy({ mode: "DryRun" });
    const refusal = { target, state: "NeedsHuman", reason: "NoFailurePolicy" };
    const { advice } = await s.finding("traefik", {
      ...refusal,
      advice: containing("ingressroutes.traefik.containo.us"),
    });
    await s.setPolicy({ mode: "Auto" });
    await consistently("nothing is begun", async () => expect(await s.remediations()).toEqual([]), 4000);
    await s.finding("traefik", { ...refusal, advice });
  });
});

describe("on helm-controller 0.17, where the unpinned chart is the newest", () => {
  beforeAll(() => poseAsK3s(cluster, "0.17"));

  test("the values that its schema rejects are translated, and the Hub's CRDs adopted", async (context) => {
    const s = await breakTraefik(context, "0.17", valuesWith({ http3: true }));
    const { action } = await s.finding("traefik", {
      target,
      cause: "HelmValuesRejected",
      state: "WouldFix",
      action: matching(/failurePolicy abort.*3 leftover CRDs/),
    });
    await expectBothDeployed(s, action);
    expect((await s.podSpec("Deployment", "traefik")).containers[0]?.args).toEqual([
      "--entrypoints.websecure.http3=true",
      "--entrypoints.web.http.redirections.entryPoint.to=websecure",
      ...USER_ARGUMENTS,
    ]);
  });

  test("the dry run foresees the rights of the adoption too, and Auto does not begin without them", async (context) => {
    const grant = (rules: typeof AUTO_RULES) => cluster.apply(...accountWith(ACCOUNT, rules));
    context.onTestFinished(() => grant(AUTO_RULES));
    const withoutAdoption = AUTO_RULES.filter(
      ({ resources, verbs }) => !(resources?.includes("customresourcedefinitions") && verbs.includes("patch")),
    );
    await grant(
      withoutAdoption.map((rule) => ({
        ...rule,
        apiGroups: rule.apiGroups?.map((group) => group.replace(/^hub\./, "")),
      })),
    );
    const s = await breakTraefik(context, "0.17");
    await s.finding("traefik", {
      target,
      state: "NeedsHuman",
      advice: containing("add hub.traefik.io to the chart value rbac.listGroups"),
    });

    await grant(withoutAdoption);
    const advice = matching(/may not patch customresourcedefinitions.*orphanedCRDs/);
    await s.finding("traefik", { target, state: "WouldFix", advice });
    await s.setPolicy({ mode: "Auto" });
    await s.finding("traefik", { target, state: "NeedsHuman", reason: "MissingPermission", advice });
    expect(await s.remediations()).toEqual([]);
  });

  test("a move whose release fails is undone, quotes Helm and stays a finding", async (context) => {
    const value = "Balancer7c41";
    const s = await breakTraefik(context, "0.17", valuesWith({}, { service: { type: value } }));
    await s.setPolicy({ mode: "Auto" });
    const failed = { target, cause: "HelmReleaseStuck", state: "Reverted" };
    const { advice } = await s.finding("traefik", failed);
    expect(advice).toMatch(/Service "traefik" is invalid: spec\.type/);
    expect(advice).not.toContain("helm rollback");
    await consistently(
      "the finding stays, and no revision is added",
      async () => {
        expect((await s.status()).findings).toContainEqual(expect.objectContaining({ cause: failed.cause }));
        expect(await s.history("traefik")).toEqual(["failed"]);
      },
      8000,
    );
    expect(JSON.stringify([await s.status(), await s.remediations(), operator.log])).not.toContain(value);
    expect(s.controller.uninstalled).toEqual([]);
  });
});
