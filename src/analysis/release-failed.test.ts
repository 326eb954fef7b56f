import { expect, it } from "vitest";
import { attempt, ended, NOW, object, pod, policy, reader, record, run, stampAgo } from "../../test/support/objects.ts";
import { configStep } from "../helm/helm-charts.ts";
import { refOf } from "../kube/refs.ts";
import type { KubeObject } from "../model/objects.ts";
import { chart, config, revision } from "../remedies/helm-chart-config/world.fixture.ts";
import type { Attempt } from "../repair/record.ts";
import { type HelmChart, helmChart } from "../workloads/kinds/helm-chart.ts";
import { HelmRetries, keyOfTarget } from "../operator/targets.ts";
import { historyFor } from "../repair/history.ts";
import { analyze } from "./analyze.ts";
import type { AnalysisTools } from "./analyzer.ts";
import { problemsOf } from "./problems.ts";
import { readRelease } from "./release-failed.ts";

const RETRY = config({ failurePolicy: "retry" });
const wrote = (from: string, to: string) =>
  attempt({
    phase: "Succeeded",
    stepsDone: 1,
    plan: { ...attempt().plan, steps: [configStep(refOf(chart()), config({ failurePolicy: from }), to)!] },
  });

async function analysisWith(
  objects: KubeObject[],
  attempts: Attempt[] = [],
  target = chart(),
  forbidden: string[] = [],
  isLooping = false,
) {
  const kube = reader(objects, forbidden);
  const workload = await helmChart(target as HelmChart, kube);
  const namespace = object("v1", "Namespace", "kube-system");
  const release = await readRelease(kube, workload, isLooping);
  const [problem] = problemsOf({ workload, namespace, pods: [], release, policies: [policy()], now: NOW }).problems;
  const history = historyFor(record(...attempts), workload);
  return problem && analyze({ kube } as AnalysisTools, { problem, workload, namespaceLabels: {}, ...history });
}

it("replaces a retry that the record shows podmend to have patched in last", async () => {
  const objects = [RETRY, revision("failed")];
  const own = await analysisWith(objects, [wrote("reinstall", "retry")]);
  expect(own?.plan?.steps).toMatchObject([{ kind: "patch", changes: [{ from: "retry", to: "abort" }] }]);
  for (const attempts of [[], [wrote("reinstall", "retry"), wrote("retry", "abort")]])
    expect(await analysisWith(objects, attempts)).toMatchObject({ refusal: { reason: "NoRemedy" } });
});

it.each([
  ["a deployed release", [RETRY, revision("deployed")], chart()],
  ["a first install under way", [RETRY, revision("pending-install")], chart()],
  ["reinstall, whose pods tell", [config({ failurePolicy: "reinstall" }), revision("failed")], chart()],
  [
    "a HelmChart that opts out",
    [RETRY, revision("failed")],
    chart({}, { annotations: { "podmend.dev/ignore": "true" } }),
  ],
])("says nothing of %s", async (_case, objects, target) => {
  expect(await analysisWith(objects, [], target)).toBeUndefined();
});

it("leaves a retry that a person has written since", async () => {
  const fieldsV1 = { "f:spec": { "f:failurePolicy": {} } };
  const managedFields = [{ manager: "kubectl-edit", operation: "Update" as const, time: stampAgo(5), fieldsV1 }];
  const objects = [config({ failurePolicy: "retry" }, { managedFields }), revision("failed")];
  expect(await analysisWith(objects, [wrote("reinstall", "retry")])).toMatchObject({ refusal: { reason: "NoRemedy" } });
});

it("goes by the pods' repeated retries where the release may not be read, and says so", async () => {
  const retries = new HelmRetries();
  const afterPod = (uid: string) => {
    const metadata = { uid, namespace: "kube-system", labels: { "helmcharts.helm.cattle.io/chart": "traefik" } };
    retries.note(pod({ helm: ended(run(0, 1, { message: "Upgrading traefik from failed state" })) }, { metadata }));
    return analysisWith([RETRY], [], chart(), ["Secret"], retries.isRepeated(keyOfTarget(refOf(chart()))));
  };
  expect([await afterPod("a"), await afterPod("a")]).toEqual([undefined, undefined]);
  expect(await afterPod("b")).toMatchObject({
    diagnosis: { confidence: "Likely" },
    gaps: [{ what: "the Helm release" }],
  });
});
