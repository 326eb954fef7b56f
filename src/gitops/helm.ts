// A Helm release, and the k3s HelmChart that may be behind it.
import {
  ABORT,
  type HelmChartConfig,
  obeysFailurePolicy,
  readConfig,
  releaseOf,
  SAFE_FAILURE_POLICIES,
} from "../helm/helm-charts.ts";
import { CRDS } from "../helm/marks.ts";
import { ignoring } from "../kube/errors.ts";
import { partOf, readPart } from "../kube/parts.ts";
import { readField } from "../plan/fields.ts";
import { HELM_CHARTS, type HelmChart, installJobOf } from "../workloads/kinds/helm-chart.ts";
import type { Job } from "../workloads/kinds/job.ts";
import { findNamed, ifReadable } from "./reads.ts";
import { readRelease } from "./release.ts";
import type { K3sChart, Setting, Source, SourceQuery } from "./source.ts";

const UNMANAGED = "helmcharts.helm.cattle.io/unmanaged";
const REINSTALLS =
  "Its release is applied server-side under failurePolicy reinstall, so one field conflict would make k3s uninstall it. podmend repairs it once the HelmChart has failurePolicy abort or retry, or forceConflicts.";
const UNSEEN =
  "Its release is applied server-side, and podmend may not read the HelmCharts and HelmChartConfigs that tell whether a field conflict would make k3s uninstall it.";

interface ApplyOptions {
  failurePolicy?: string;
  forceConflicts?: boolean;
  serverSide?: string;
}

async function findChart({ kube, manager }: SourceQuery): Promise<HelmChart | undefined> {
  const isIts = (chart: HelmChart): boolean =>
    releaseOf(chart).namespace === manager.namespace && chart.metadata.annotations?.[UNMANAGED] === undefined;
  return findNamed(kube, HELM_CHARTS, manager.name ?? "", isIts).catch(ignoring(404));
}

/** A CRD may store a field that its controller does not know, so the Job, where there is one, must agree. */
async function survivesConflict({ kube }: SourceQuery, chart: HelmChart, options: ApplyOptions): Promise<boolean> {
  const job = await ifReadable(() => kube.get<Job>(installJobOf(chart.metadata)));
  const env = job?.spec.template.spec.containers.flatMap((container) => container.env ?? []);
  const says = (name: string, value: string | undefined, wanted: string[]): boolean =>
    wanted.includes(value ?? "") && (!env || wanted.includes(env.find((each) => each.name === name)?.value ?? ""));
  return (
    (says("FAILURE_POLICY", options.failurePolicy, SAFE_FAILURE_POLICIES) && obeysFailurePolicy(chart)) ||
    says("FORCE_CONFLICTS", String(options.forceConflicts), ["true"]) ||
    says("SERVER_SIDE", options.serverSide, ["false"])
  );
}

function fieldFor(chart: HelmChart, config: HelmChartConfig | undefined, settings: Setting[]): K3sChart["field"] {
  if (settings.some(({ path }) => Object.hasOwn(chart.spec?.set ?? {}, path.join(".")))) return "set";
  const inValues = settings.some(({ path }) => readField(config?.spec?.values, path) !== undefined);
  return inValues ? "values" : "valuesContent";
}

export async function helmSource(query: SourceQuery): Promise<Source> {
  const { kube, object } = query;
  const [release, found] = await Promise.all([readRelease(query), partOf(() => findChart(query))]);
  const source = {
    settings: release?.settings,
    chart: release?.chart,
    isFirstRevision: release?.isFirstRevision,
    takesValues: true,
  };
  const isServerSide =
    release?.isServerSide ||
    object.metadata.managedFields?.some(({ manager, operation }) => manager === "helm" && operation === "Apply");
  if (found.state === "denied" && isServerSide) {
    // A denial is the answer where there is no such API, too.
    const crd = await readPart(kube, { ...CRDS, name: "helmcharts.helm.cattle.io" });
    return { ...source, hazard: crd.state === "present" ? UNSEEN : undefined };
  }
  if (found.state !== "present") return source;

  const chart = found.value;
  const read = await partOf(() => readConfig(kube, chart.metadata));
  const config = read.state === "present" ? read.value : undefined;
  const options: ApplyOptions = { ...chart.spec, ...config?.spec };
  const failurePolicy = SAFE_FAILURE_POLICIES.find((policy) => policy === options.failurePolicy) ?? ABORT;
  const { namespace = "", name } = chart.metadata;
  const k3s = { namespace, name, failurePolicy, field: fieldFor(chart, config, source.settings ?? []) };
  if (!isServerSide && options.serverSide !== "true") return { ...source, k3s };
  if (read.state === "denied") return { ...source, k3s, hazard: UNSEEN };
  return { ...source, k3s, hazard: (await survivesConflict(query, chart, options)) ? undefined : REINSTALLS };
}
