// A HelmChart is judged by its release, since its Job can complete, and its pods come and go, while Helm keeps failing.
import { LRUCache } from "lru-cache";
import { failedRelease } from "../diagnosis/helm/stuck-release.ts";
import { helmRun } from "../diagnosis/helm/run.ts";
import { cannotPull } from "../workloads/failures.ts";
import { partOf } from "../kube/parts.ts";
import {
  ABORT,
  configStep,
  failurePolicyOf,
  failurePolicyOwners,
  type HelmChartConfig,
  hasOwnRetry,
  readConfig,
  releaseOf,
  SAFE_FAILURE_POLICIES,
} from "../helm/helm-charts.ts";
import { failedRevision, historyOf } from "../helm/releases.ts";
import type { KubeReader } from "../kube/access.ts";
import { describeRef, refKey, refOf } from "../kube/refs.ts";
import type { HelmFacts } from "../model/evidence.ts";
import type { Json, ObjectRef, Pod } from "../model/objects.ts";
import type { Plan } from "../model/plan.ts";
import { quoteHelmError } from "../repair/helm-quote.ts";
import { stepsOn } from "../plan/plans.ts";
import { timeOf } from "../workloads/containers.ts";
import { type Attempt, activeAttempt, type RepairRecord } from "../repair/record.ts";
import { CHART_LABEL, HELM_CHARTS, type HelmChart, isHelmChart } from "../workloads/kinds/helm-chart.ts";
import { managerOf } from "../workloads/managers.ts";
import type { Answer } from "./assessments.ts";
import type { Failure, Scene } from "./failures.ts";
import { needsHuman } from "../repair/gates.ts";
import { optsOut, type Policy, policiesFor } from "../policy/policies.ts";

const CONTAINER = "helm";
const RECHECK_MS = 60_000;

export interface ReleaseFailure {
  failure: Failure;
  answer: Answer;
}

/** Counts the completed pods that say they have retried a failed release. One may have been the retry that passed. */
export class HelmRetries {
  private readonly recent = new LRUCache<string, { podUid?: string; count: number }>({ max: 1000, ttl: RECHECK_MS });

  /** Returns the HelmChart that is worth a look, if any. */
  note({ metadata: { namespace, labels, uid }, status }: Pod): ObjectRef | undefined {
    const name = labels?.[CHART_LABEL];
    if (!name || !status?.containerStatuses?.[0]?.state?.terminated?.message?.includes("from failed state"))
      return undefined;
    const chart = { ...HELM_CHARTS, namespace, name };
    const { podUid, count = 0 } = this.recent.get(refKey(chart)) ?? {};
    if (podUid !== uid) this.recent.set(refKey(chart), { podUid: uid, count: count + 1 });
    return chart;
  }

  isLooping(chart: ObjectRef): boolean {
    return (this.recent.get(refKey(chart))?.count ?? 0) > 1;
  }
}

/** A field that podmend patched is handed back to its former manager, and then only the record tells who wrote it. */
function lastWroteRetry({ attempts }: RepairRecord, config: HelmChartConfig): boolean {
  const policySetBy = ({ plan, stepsDone }: Attempt): Json | undefined =>
    stepsOn({ ...plan, steps: plan.steps.slice(0, stepsDone) }, refOf(config))
      .flatMap(({ changes }) => changes)
      .findLast(({ path }) => path.at(-1) === "failurePolicy")?.to;
  const last = attempts.findLast(policySetBy);
  if (!last || policySetBy(last) !== "retry") return false;
  return failurePolicyOwners(config).every(({ time }) => timeOf(time) <= (last.writtenAt ?? last.startedAt));
}

/** Undefined unless the `retry` is podmend's own. */
function planToAbort(
  chart: HelmChart,
  config: HelmChartConfig | undefined,
  record: RepairRecord,
  { spec }: Policy,
): Plan | undefined {
  const isOwn = config?.spec?.failurePolicy
    ? hasOwnRetry(config) || lastWroteRetry(record, config)
    : hasOwnRetry(chart);
  const manager = config && managerOf(config);
  const remedy = (["orphanedCRDs", "helmChartConfig"] as const).find((name) => spec.remedies[name].enabled);
  const step = configStep(refOf(chart), config, ABORT);
  if (!isOwn || (manager && manager.kind !== "source") || !remedy || !step) return undefined;
  return {
    remedy,
    action: `replace its own failurePolicy retry with ${ABORT} in ${describeRef(step.target)}, so that the retries end`,
    // The loop is never idle, and a controller that has `retry` lets Helm finish before it replaces the Job.
    steps: [{ ...step, whileIdle: undefined }],
    success: { kind: "helmInstalls", containers: [CONTAINER], charts: [refOf(chart)] },
  };
}

/** It stands in for what the Job's pods show, which under `abort` is only that the release has failed. */
export async function releaseFailureOf(
  kube: KubeReader,
  { workload, namespace, record, policies, now }: Scene,
  ofPods: Failure[],
  isLooping: boolean,
): Promise<ReleaseFailure | undefined> {
  const chart = workload.object;
  if (!isHelmChart(chart) || chart.metadata.deletionTimestamp || activeAttempt(record)) return undefined;
  const podLabels = { [CHART_LABEL]: chart.metadata.name };
  const ofPod = ofPods.find(({ container }) => container === CONTAINER);
  const { policy, instances = [] } = ofPod ?? {
    policy: policiesFor(policies, { metadata: { labels: podLabels } }, namespace)[0],
  };
  if (!policy || [chart, namespace].some(optsOut) || instances.some(({ status }) => cannotPull(status)))
    return undefined;

  const config = await readConfig(kube, chart.metadata);
  const failurePolicy = config?.spec?.failurePolicy || chart.spec?.failurePolicy || "";
  const isIgnored = workload.podSpec.containers.length > 0 && failurePolicyOf(workload.podSpec) === undefined;
  // Under `reinstall` each run tries afresh, and its own log has the cause.
  if (!SAFE_FAILURE_POLICIES.includes(failurePolicy) || isIgnored) return undefined;
  const release = releaseOf(chart);
  const history = await partOf(() => historyOf(kube, release));
  if (!(history.state === "present" ? failedRevision(history.value) : isLooping && failurePolicy === "retry"))
    return undefined;

  const facts: HelmFacts = {
    release,
    helmChart: { namespace: namespace.metadata.name, name: chart.metadata.name },
    history: history.state === "present" ? { ...history, value: history.value.map(({ status }) => status) } : history,
    crdMarks: { state: "notFetched" },
  };
  const run = helmRun({ helm: { state: "present", value: facts } });
  const diagnosis = failedRelease(run, failurePolicy, await quoteHelmError(kube, workload));
  const plan = run.history && failurePolicy === "retry" ? planToAbort(chart, config, record, policy) : undefined;
  const outcome = plan ? { plan } : { hold: needsHuman({ reason: "NoRemedy", advice: diagnosis.advice }) };
  const gaps = history.state === "denied" ? [{ what: "the Helm release", why: history.detail }] : [];
  const assessment = { diagnosis, correlation: {}, gaps, isBenign: false, ...outcome };
  return {
    failure: { container: CONTAINER, policy, instances, podLabels },
    answer: { assessment, isFresh: true, staleAt: now + RECHECK_MS },
  };
}
