import { partOf } from "../kube/parts.ts";
import { failurePolicyOf, releaseOf } from "../helm/helm-charts.ts";
import { objectsIn } from "../helm/manifests.ts";
import { failedRevision, historyOf, type Revision } from "../helm/releases.ts";
import type { KubeReader } from "../kube/access.ts";
import { refKey } from "../kube/refs.ts";
import type { ObjectRef, Pod } from "../model/objects.ts";
import type { HelmInstalls } from "../model/plan.ts";
import { readWorkload } from "../workloads/adapters.ts";
import { isHelmChart } from "../workloads/kinds/helm-chart.ts";
import type { Workload } from "../workloads/workload.ts";
import type { Attempt } from "./record.ts";
import type { RecordStore } from "./record-store.ts";

/** One run of Helm: a HelmChart's Job, or the target's own pods. */
export interface HelmRun {
  ref: ObjectRef;
  pods: Pod[];
  isComplete: boolean;
  /** It runs only when its schedule says so. */
  isScheduled?: boolean;
  /** Of the newest revision. Undefined where that cannot be read, and `none` without one. */
  releaseStatus?: string;
  /** When each failed revision was stored. Empty unless the last one that Helm finished has failed. */
  failedAt?: number[];
  /** Of a HelmChart's Job. */
  failurePolicy?: string;
  /** The last attempt on a HelmChart other than the target. */
  otherRepair?: Pick<Attempt, "name" | "phase" | "finishedAt">;
}

export interface HelmObservation {
  runs: HelmRun[];
  /** Those of the deployed releases, where the plan asks that they run. */
  workloads: { ref: ObjectRef; desiredPods: number; pods: Pod[] }[];
}

async function workloadsOf(kube: KubeReader, revision: Revision): Promise<HelmObservation["workloads"]> {
  const objects = objectsIn((await revision.manifest()) ?? "", ["Deployment", "DaemonSet", "StatefulSet"]);
  const ofApps = objects.filter(({ apiVersion }) => apiVersion === "apps/v1");
  return Promise.all(
    ofApps.map(async ({ apiVersion, kind, metadata: { name, namespace } }) => {
      const ref = { apiVersion, kind, name, namespace: namespace ?? revision.release.namespace };
      const workload = await readWorkload(kube, ref);
      const desiredPods = workload?.rollout.observed ? workload.rollout.desiredPods : 1;
      return { ref, desiredPods, pods: (await workload?.listPods(kube)) ?? [] };
    }),
  );
}

export async function observeHelm(
  { kube, records }: { kube: KubeReader; records: RecordStore },
  target: Workload,
  { charts, workloadsRun }: HelmInstalls,
): Promise<HelmObservation> {
  const seen: HelmObservation = { runs: [], workloads: [] };
  for (const ref of charts.length > 0 ? charts : [target.ref]) {
    const isTarget = refKey(ref) === refKey(target.ref);
    const runner = isTarget ? target : await readWorkload(kube, ref);
    const chart = runner && isHelmChart(runner.object) ? runner.object : undefined;
    const history = await partOf(async () => chart && historyOf(kube, releaseOf(chart)));
    const revisions = history.state === "present" ? history.value : [];
    const newest = revisions.at(-1);
    const failed = failedRevision(revisions) ? revisions.filter(({ status }) => status === "failed") : [];
    seen.runs.push({
      ref,
      pods: (await runner?.listPods(kube)) ?? [],
      isComplete: runner?.isComplete === true && runner.rollout.observed,
      isScheduled: runner?.rollout.style === "nextJob",
      releaseStatus: history.state === "present" ? (newest?.status ?? "none") : undefined,
      failedAt: failed.map(({ storedAt }) => storedAt),
      failurePolicy: runner && failurePolicyOf(runner.podSpec),
      otherRepair: isTarget ? undefined : (await records.read(ref)).record.attempts.at(-1),
    });
    if (workloadsRun && newest?.status === "deployed") seen.workloads.push(...(await workloadsOf(kube, newest)));
  }
  return seen;
}
