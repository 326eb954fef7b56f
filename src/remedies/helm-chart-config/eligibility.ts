import { releaseOf } from "../../helm/helm-charts.ts";
import { staticChartFile } from "../../helm/static-charts.ts";
import { describeRef, refOf } from "../../kube/refs.ts";
import { Refused } from "../../model/refused.ts";
import type { HelmChart } from "../../workloads/kinds/helm-chart.ts";
import type { PackagedChart } from "./packaged-chart.ts";
import { traefik } from "./traefik.ts";

export const PACKAGED_CHARTS: PackagedChart[] = [traefik];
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
