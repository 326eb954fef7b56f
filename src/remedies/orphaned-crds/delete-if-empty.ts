import { readChart } from "../../helm/chart-archive.ts";
import type { KubeReader } from "../../kube/access.ts";
import { describeRef, refOf } from "../../kube/refs.ts";
import type { DeleteStep, Plan, Refusal } from "../../model/plan.ts";
import { type HelmChart, installJobOf } from "../../workloads/kinds/helm-chart.ts";
import { hasCondition, type Job } from "../../workloads/kinds/job.ts";
import { backupOfEmpty } from "./backup.ts";
import { preinstalledCrds } from "../../helm/crds/chart-crds.ts";
import { collectionOf, listIfInstalled } from "../../helm/crds/crd.ts";
import type { Install } from "./install.ts";
import { HELM_CHART_CRD } from "../../helm/crds/other-releases.ts";
import { withProtection } from "./protection.ts";
import { nameOf, type Survey, type Surveyed } from "../../helm/crds/survey.ts";
import { describeCrds, describeRelease } from "../../helm/crds/wording.ts";

const MAX_HELM_CHARTS = 100;

function deleteSteps(orphans: Surveyed[]): DeleteStep[] {
  return orphans.flatMap(({ crd, objects }) => {
    const collection = objects === "none" && collectionOf(crd);
    return collection ? [{ kind: "delete", target: refOf(crd), objects: collection, backup: backupOfEmpty(crd) }] : [];
  });
}

function describeLeft(orphans: Surveyed[]): string[] {
  const group = (state: Surveyed["objects"], why: string): string[] => {
    const names = orphans.filter(({ objects }) => objects === state).map(nameOf);
    return names.length > 0 ? [`${describeCrds(names, 130)}, ${why}`] : [];
  };
  return [...group("some", "for which objects exist"), ...group("unlisted", "whose objects podmend cannot list")];
}

/** Each try of an install creates what its chart has in `crds/`, even if it then fails. */
async function recreationRefusal(
  { subject: { kube }, command }: Install,
  names: string[],
): Promise<Refusal | undefined> {
  const check = async (installer: string, source: HelmChart["spec"]): Promise<Refusal | undefined> => {
    const files = await readChart(kube, source ?? {});
    const recreated = files && preinstalledCrds(files).find((name) => names.includes(name));
    if (!recreated) return undefined;
    return {
      reason: "WouldReturn",
      advice: `${installer} keeps failing, and each try would create CRD ${recreated} again from its chart's crds folder. Repair that install first, or use the strategy Adopt.`,
    };
  };
  let refusal = await check("This install", { chart: command?.chart });
  for await (const chart of loopingHelmCharts(kube)) refusal ??= await check(describeRef(refOf(chart)), chart.spec);
  return refusal;
}

async function* loopingHelmCharts(kube: KubeReader): AsyncGenerator<HelmChart> {
  let seen = 0;
  for await (const chart of listIfInstalled<HelmChart>(kube, HELM_CHART_CRD)) {
    if (++seen > MAX_HELM_CHARTS) return;
    const job = await kube.get<Job>(installJobOf(chart.metadata));
    if (job && !hasCondition(job, "Complete") && !hasCondition(job, "Failed")) yield chart;
  }
}

export async function deletion(
  install: Install,
  { orphans, owned }: Survey,
): Promise<Pick<Plan, "action" | "steps"> | { refusal: Refusal }> {
  const steps = deleteSteps(orphans);
  const left = describeLeft(orphans).join(", and ");
  if (steps.length === 0) {
    const advice = `DeleteIfEmpty leaves ${left}. Set the strategy Adopt to give ${orphans.length > 1 ? "them" : "it"} to ${describeRelease(install.release)} and keep the objects.`;
    return { refusal: { reason: "HasObjects", advice } };
  }
  const names = steps.map(({ target }) => target.name);
  const refusal = await recreationRefusal(install, names);
  if (refusal) return { refusal };
  const action = `back up and delete ${describeCrds(names, 220)}, for which no object exists`;
  return await withProtection(install, owned, { action: left ? `${action}, and leave ${left}` : action, steps });
}
