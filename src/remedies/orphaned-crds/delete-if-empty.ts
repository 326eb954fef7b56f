import { readChart } from "../../helm/chart-archive.ts";
import { preinstalledCrds } from "../../helm/crds/chart-crds.ts";
import { collectionOf, listIfInstalled } from "../../helm/crds/crd.ts";
import { HELM_CHART_CRD } from "../../helm/crds/other-releases.ts";
import { nameOf, type OrphanedCrd, type OrphanedCrds } from "../../helm/crds/survey.ts";
import { describeCrds, describeRelease } from "../../helm/crds/wording.ts";
import type { KubeReader } from "../../kube/access.ts";
import { describeRef, refOf } from "../../kube/refs.ts";
import type { DeleteStep, Plan } from "../../model/plan.ts";
import { Refused } from "../../model/refused.ts";
import { type HelmChart, installJobOf } from "../../workloads/kinds/helm-chart.ts";
import { hasCondition, type Job } from "../../workloads/kinds/job.ts";
import { backupOfEmpty } from "./backup.ts";
import type { Install } from "./install.ts";
import { withProtection } from "./protection.ts";

const MAX_HELM_CHARTS = 100;

function deleteSteps(orphans: OrphanedCrd[]): DeleteStep[] {
  return orphans.flatMap(({ crd, objects }) => {
    const collection = objects === "none" && collectionOf(crd);
    return collection ? [{ kind: "delete", target: refOf(crd), objects: collection, backup: backupOfEmpty(crd) }] : [];
  });
}

function describeLeft(orphans: OrphanedCrd[]): string[] {
  const group = (state: OrphanedCrd["objects"], why: string): string[] => {
    const names = orphans.filter(({ objects }) => objects === state).map(nameOf);
    return names.length > 0 ? [`${describeCrds(names, 130)}, ${why}`] : [];
  };
  return [...group("some", "for which objects exist"), ...group("unlisted", "whose objects podmend cannot list")];
}

/** Each try of an install creates what its chart has in `crds/`, even if it then fails. */
async function checkNotRecreated({ context: { kube }, command }: Install, names: string[]): Promise<void> {
  const check = async (installer: string, source: HelmChart["spec"]): Promise<void> => {
    const files = await readChart(kube, source ?? {});
    const recreated = files && preinstalledCrds(files).find((name) => names.includes(name));
    if (!recreated) return;
    throw new Refused(
      "WouldReturn",
      `${installer} keeps failing, and each try would create CRD ${recreated} again from its chart's crds folder. Repair that install first, or use the strategy Adopt.`,
    );
  };
  await check("This install", { chart: command?.chart });
  for await (const chart of loopingHelmCharts(kube)) await check(describeRef(refOf(chart)), chart.spec);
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
  { orphans, owned }: OrphanedCrds,
): Promise<Pick<Plan, "action" | "steps">> {
  const steps = deleteSteps(orphans);
  const left = describeLeft(orphans).join(", and ");
  if (steps.length === 0) {
    const advice = `DeleteIfEmpty leaves ${left}. Set the strategy Adopt to give ${orphans.length > 1 ? "them" : "it"} to ${describeRelease(install.release)} and keep the objects.`;
    throw new Refused("HasObjects", advice);
  }
  const names = steps.map(({ target }) => target.name);
  await checkNotRecreated(install, names);
  const action = `back up and delete ${describeCrds(names, 220)}, for which no object exists`;
  return await withProtection(install, owned, { action: left ? `${action}, and leave ${left}` : action, steps });
}
