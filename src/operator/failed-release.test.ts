import { expect, it } from "vitest";
import { attempt, NOW, object, policy, reader, record } from "../../test/support/objects.ts";
import { configStep } from "../helm/helm-charts.ts";
import { refOf } from "../kube/refs.ts";
import type { KubeObject } from "../model/objects.ts";
import { chart, config, revision } from "../remedies/helm-chart-config/world.fixture.ts";
import type { Attempt } from "../repair/record.ts";
import { type HelmChart, helmChart } from "../workloads/kinds/helm-chart.ts";
import { releaseFailureOf } from "./failed-release.ts";

const RETRY = config({ failurePolicy: "retry" });
const wrote = (from: string, to: string) =>
  attempt({
    phase: "Succeeded",
    stepsDone: 1,
    plan: { ...attempt().plan, steps: [configStep(refOf(chart()), config({ failurePolicy: from }), to)!] },
  });

async function assessmentWith(objects: KubeObject[], attempts: Attempt[] = [], target = chart()) {
  const kube = reader(objects);
  const workload = await helmChart(target as HelmChart, kube);
  const namespace = object("v1", "Namespace", "kube-system");
  const scene = { workload, namespace, record: record(...attempts), pods: [], policies: [policy()], now: NOW };
  return (await releaseFailureOf(kube, scene, []))?.answer.assessment;
}

it("replaces a retry that the record shows podmend to have patched in last", async () => {
  const objects = [RETRY, revision("failed")];
  const own = await assessmentWith(objects, [wrote("reinstall", "retry")]);
  expect(own?.plan?.steps).toMatchObject([{ kind: "patch", changes: [{ from: "retry", to: "abort" }] }]);
  for (const attempts of [[], [wrote("reinstall", "retry"), wrote("retry", "abort")]])
    expect(await assessmentWith(objects, attempts)).toMatchObject({ hold: { state: "NeedsHuman" } });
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
  expect(await assessmentWith(objects, [], target)).toBeUndefined();
});
