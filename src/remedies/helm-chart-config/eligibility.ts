// Whether a HelmChart and its release can be moved to the packaged chart.
import { releaseOf } from "../../helm/helm-charts.ts";
import { objectsIn } from "../../helm/manifests.ts";
import { CRDS, RESOURCE_POLICY_ANNOTATION } from "../../helm/marks.ts";
import { historyOf, type Revision, wasDeployed } from "../../helm/releases.ts";
import { staticChartFile } from "../../helm/static-charts.ts";
import type { KubeReader } from "../../kube/access.ts";
import { describeRef, refOf } from "../../kube/refs.ts";
import { Refused } from "../../model/refused.ts";
import type { HelmChart } from "../../workloads/kinds/helm-chart.ts";
import type { PackagedChart } from "./packaged-chart.ts";
import { traefik } from "./traefik.ts";

const PACKAGED_CHARTS: PackagedChart[] = [traefik];
const UNMANAGED_ANNOTATION = "helmcharts.helm.cattle.io/unmanaged";

/** The tarball of k3s's own that a HelmChart installs, if it does. */
export function packagedFileOf({ spec }: HelmChart): string | undefined {
  return spec?.repo || spec?.chartContent ? undefined : staticChartFile(spec?.chart);
}

/** k3s must be acting on the HelmChart, and in the packaged chart's namespace. */
export function checkReconciled(chart: HelmChart, { namespace }: PackagedChart): void {
  const name = describeRef(refOf(chart));
  if (chart.metadata.namespace !== namespace || releaseOf(chart).namespace !== namespace) {
    const why = `The packaged chart and its release belong in ${namespace}, so it cannot take the place of ${name}.`;
    throw new Refused("OtherNamespace", why);
  }
  if (chart.metadata.deletionTimestamp) throw new Refused("Terminating", `${name} is being deleted.`);
  if (chart.metadata.annotations?.[UNMANAGED_ANNOTATION] !== undefined) {
    throw new Refused("Unmanaged", `k3s ignores ${name} until its annotation ${UNMANAGED_ANNOTATION} is removed.`);
  }
}

/** Another program's chart may have been installed under the packaged one's name. */
function installsSameProgram({ spec }: HelmChart, { name }: PackagedChart): boolean {
  const lastPart = spec?.chart?.replace(/\?.*/, "").split("/").at(-1) ?? name;
  return lastPart.replace(/(?:-v?\d.*|\.tgz|[:@].*)$/, "") === name;
}

export function packagedLike(chart: HelmChart): PackagedChart | undefined {
  return PACKAGED_CHARTS.find(
    (packaged) => packaged.name === chart.metadata.name && installsSameProgram(chart, packaged),
  );
}

/** The packaged chart that this HelmChart stands in the place of. */
export function shadowedBy(chart: HelmChart): PackagedChart {
  const packaged = packagedLike(chart);
  if (!packaged) throw new Refused("NotPackaged");
  checkReconciled(chart, packaged);
  if (packagedFileOf(chart)) throw new Refused("AlreadyPackaged", "It already installs the chart that k3s packages.");
  return packaged;
}

// The move must neither change a running release nor delete anything that a broken one holds.

async function checkHoldsNoData(revision: Revision, release: string): Promise<void> {
  const manifest = await revision.manifest();
  if (manifest === undefined) {
    const why = `Revision ${revision.version} of ${release} cannot be read, so it may hold CRDs or volumes.`;
    throw new Refused("ReleaseHoldsData", why);
  }
  const exposed = objectsIn(manifest, [CRDS.kind, "PersistentVolumeClaim"]).find(
    ({ metadata }) => metadata.annotations?.[RESOURCE_POLICY_ANNOTATION] !== "keep",
  );
  if (!exposed) return;
  const why = `The ${release} holds ${exposed.kind} ${exposed.metadata.name}, which a change of chart could delete.`;
  throw new Refused("ReleaseHoldsData", why);
}

export async function checkRelease(kube: KubeReader, { namespace, name }: PackagedChart): Promise<void> {
  const history = await historyOf(kube, { namespace, name });
  const release = `release ${namespace}/${name}`;
  if (history.some(({ status }) => wasDeployed(status))) {
    throw new Refused("AlreadyDeployed", `The ${release} has been deployed, and podmend does not change its version.`);
  }
  for (const revision of history) await checkHoldsNoData(revision, release);
  if (history.length === 0) return;
  const advice = `The ${release} was never deployed, and k3s installs no other chart over it without an uninstall. If it holds nothing that you need, run helm uninstall ${name} -n ${namespace}, and podmend goes on.`;
  throw new Refused("NeedsUninstall", advice);
}

/** A new HelmChart would upgrade a release of its name, and with it delete the CRDs that its version lacks. */
export async function checkNoCrdRelease(kube: KubeReader, { namespace, crdChart }: PackagedChart): Promise<void> {
  if ((await historyOf(kube, { namespace, name: crdChart })).length === 0) return;
  const why = `The release ${namespace}/${crdChart} exists without a HelmChart, and the packaged one could delete its CRDs.`;
  throw new Refused("ForeignCrdChart", why);
}
