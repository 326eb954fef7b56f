// What becomes of the CRDs and their objects. A move that could not be finished is not begun.
import type { PolicySpec } from "../../api/policy.ts";
import { readChart } from "../../helm/chart-archive.ts";
import { templatedCrds } from "../../helm/crds/chart-crds.ts";
import { describeCrds } from "../../helm/crds/crd.ts";
import { checkNotGatewayApi, checkOrphans, leftoversOf, nameOf, type OrphanedCrd } from "../../helm/crds/orphans.ts";
import { CRDS } from "../../helm/marks.ts";
import { type ListableCrd, mayHaveObjects, ownedCrdsInUse } from "../../helm/owned-crds.ts";
import { staticChartUrl } from "../../helm/static-charts.ts";
import type { KubeReader } from "../../kube/access.ts";
import { refusalOf, Refused } from "../../model/refused.ts";
import { isWithin, type PackagedChart } from "./packaged-chart.ts";

export interface CrdChart {
  kube: KubeReader;
  packaged: PackagedChart;
  tarball: string;
  policy: PolicySpec;
  hasFailurePolicy: boolean;
  /** The main chart makes objects of these CRDs as it is installed. */
  getsObjects: boolean;
}

export interface LeftoverCrds {
  count: number;
  /** Undefined where `orphanedCRDs` will not act. */
  strategy?: PolicySpec["remedies"]["orphanedCRDs"]["strategy"];
}

/** For a k3s that uninstalls every failed release: a new CRD chart would take these CRDs with it. */
export async function checkNoMarkedObjects(kube: KubeReader, { namespace, crdChart }: PackagedChart): Promise<void> {
  const [crd] = await ownedCrdsInUse(kube, { namespace, name: crdChart });
  if (!crd) return;
  const advice = `CRD ${crd.metadata.name} is marked for the release ${namespace}/${crdChart} and may have objects. This k3s has no failurePolicy, so it would delete them if that release failed.`;
  throw new Refused("NoFailurePolicy", advice);
}

/** Refuses when the packaged version would ignore objects that exist. */
export async function checkGroups(kube: KubeReader, packaged: PackagedChart, version: string): Promise<void> {
  const lacking = packaged.groups.filter((range) => !isWithin(version, range)).map(({ group }) => group);
  for await (const crd of kube.list<ListableCrd>(CRDS)) {
    if (!lacking.includes(crd.spec.group) || !(await mayHaveObjects(kube, crd))) continue;
    const advice = `CRD ${crd.metadata.name} has objects, or they cannot be listed, and version ${version} of the packaged chart ignores the group ${crd.spec.group}.`;
    throw new Refused("UnsupportedResources", advice);
  }
}

/** Checks the CRDs that will be in the CRD chart's way as `orphanedCRDs` will, and refuses where that would. */
export async function foreseeLeftovers(crdChart: CrdChart): Promise<LeftoverCrds> {
  const { kube, packaged, tarball, policy, hasFailurePolicy, getsObjects } = crdChart;
  const files = await readChart(kube, { chart: staticChartUrl(tarball) });
  if (!files) throw new Refused("ChartNotServed", `The packaged ${tarball} is not a chart.`);
  const release = { namespace: packaged.namespace, name: packaged.crdChart };
  const install = { kube, release, inChart: templatedCrds(files) };
  const { crds, shared } = await leftoversOf(install);
  const count = crds.length + shared.length;
  const { enabled, strategy, mode } = policy.remedies.orphanedCRDs;
  if (count === 0 || !enabled || mode === "DryRun") return { count };

  const stalls = `After a move, ${packaged.crdChart} could not be installed.`;
  let orphans: OrphanedCrd[];
  try {
    if (shared[0]) checkNotGatewayApi(shared[0], release);
    ({ orphans } = await checkOrphans(install, crds));
  } catch (error) {
    const { reason, advice } = refusalOf(error);
    throw new Refused(reason, `${stalls} ${advice}`);
  }
  const inUse = orphans.filter(({ objects }) => objects !== "none").map(nameOf);
  const mayHaveSome = `${describeCrds(inUse)} may have objects`;
  if (!hasFailurePolicy && inUse.length > 0) {
    const advice = `${stalls} ${mayHaveSome}, and this k3s has no failurePolicy, so it would delete them if that release failed. Save and delete those objects, let podmend finish, and apply them again.`;
    throw new Refused("NoFailurePolicy", advice);
  }
  if (strategy === "DeleteIfEmpty" && (inUse.length > 0 || getsObjects)) {
    const why = inUse.length > 0 ? mayHaveSome : `the chart ${packaged.name} makes objects of its CRDs`;
    const advice = `${stalls} DeleteIfEmpty would leave a CRD in its way, since ${why}. Set the strategy Adopt.`;
    throw new Refused("HasObjects", advice);
  }
  return { count, strategy };
}
