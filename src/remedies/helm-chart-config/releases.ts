// The move must neither change a running release nor delete anything that a broken one holds.
import { objectsIn } from "../../helm/manifests.ts";
import { CRDS, RESOURCE_POLICY_ANNOTATION } from "../../helm/marks.ts";
import { historyOf, type Revision, wasDeployed } from "../../helm/releases.ts";
import type { KubeReader } from "../../kube/access.ts";
import { Refused } from "../../model/refused.ts";
import type { PackagedChart } from "./packaged-chart.ts";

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
  throw new Refused(
    "NeedsUninstall",
    `The ${release} was never deployed, and k3s installs no other chart over it without an uninstall. If it holds nothing that you need, run helm uninstall ${name} -n ${namespace}, and podmend goes on.`,
  );
}

/** A new HelmChart would upgrade a release of its name, and with it delete the CRDs that its version lacks. */
export async function checkNoCrdRelease(kube: KubeReader, { namespace, crdChart }: PackagedChart): Promise<void> {
  if ((await historyOf(kube, { namespace, name: crdChart })).length === 0) return;
  const why = `The release ${namespace}/${crdChart} exists without a HelmChart, and the packaged one could delete its CRDs.`;
  throw new Refused("ForeignCrdChart", why);
}
