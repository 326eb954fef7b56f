// The objects that the stand-in makes for one HelmChart.
import { createHash } from "node:crypto";
import type { V1Job, V1Volume } from "@kubernetes/client-node";
import type { AnyObject } from "../cluster/index.ts";
import { type ConfigSpec, type Generation, HELM_API, type HelmChart } from "./api.ts";
import { setFlags } from "./values.ts";

export const CHART_LABEL = "helmcharts.helm.cattle.io/chart";
/** The stand-in's own: a hash of the pod template that it asked for, before the API server filled in defaults. */
export const TEMPLATE_HASH = "test.podmend.dev/template-hash";

/** On the Job's pods, and as a label on the revisions that they store. */
export const CONFIG_HASH = "helmcharts.helm.cattle.io/configHash";

export const sha256 = (value: unknown): string => createHash("sha256").update(JSON.stringify(value)).digest("hex");

export interface JobOrder {
  generation: Generation;
  chart: HelmChart;
  config?: ConfigSpec;
  /** Used unless the HelmChart names one. */
  image: string;
  valuesVolume: V1Volume;
  configHash: string;
  uninstallTraceUrl: string;
  /** The release's newest revision, or 0. */
  revision: number;
}

const actionOf = ({ metadata }: HelmChart) => (metadata.deletionTimestamp ? "delete" : "install");
export const jobNameOf = (chart: HelmChart): string => `helm-${actionOf(chart)}-${chart.metadata.name}`;

/** The Job's service account, its binding to cluster-admin, and the inline chart. */
export function supportFor({ metadata: { namespace, name }, spec }: HelmChart): AnyObject[] {
  const account = { namespace, name: `helm-${name}` };
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: account },
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRoleBinding",
      metadata: { name: `helm-${namespace}-${name}` },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", ...account }],
    },
    {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { namespace, name: `chart-content-${name}` },
      data: spec.chartContent ? { [`${name}.tgz.base64`]: spec.chartContent } : {},
    },
  ];
}

function argsOf({ generation, chart }: JobOrder): string[] {
  if (actionOf(chart) === "delete") return ["delete"];
  const { targetNamespace, createNamespace, repo, version } = chart.spec;
  const isNew = generation === "0.17";
  return [
    "install",
    ...(targetNamespace ? ["--namespace", targetNamespace] : []),
    ...(isNew && createNamespace ? ["--create-namespace"] : []),
    ...(!isNew && repo ? ["--repo", repo] : []),
    ...(version ? ["--version", version] : []),
    ...setFlags(chart.spec),
  ];
}

function environmentOf({ generation, chart: { metadata, spec }, config, uninstallTraceUrl }: JobOrder) {
  const variables = {
    NAME: metadata.name,
    VERSION: spec.version,
    REPO: spec.repo,
    HELM_DRIVER: "secret",
    CHART_NAMESPACE: metadata.namespace,
    CHART: generation === "0.17" && spec.repo ? `${metadata.name}/${spec.chart}` : spec.chart,
    HELM_VERSION: undefined,
    TARGET_NAMESPACE: spec.targetNamespace ?? metadata.namespace,
    ...(generation !== "0.11" && { FAILURE_POLICY: config?.failurePolicy ?? spec.failurePolicy ?? "reinstall" }),
    UNINSTALL_TRACE_URL: uninstallTraceUrl,
  };
  return Object.entries(variables).map(([name, value]) => ({ name, value }));
}

export function jobFor(order: JobOrder): V1Job & { metadata: { name: string; annotations: Record<string, string> } } {
  const { namespace, name, uid = "" } = order.chart.metadata;
  const labels = { [CHART_LABEL]: name };
  const container = {
    name: "helm",
    image: order.chart.spec.jobImage ?? order.image,
    args: argsOf(order),
    env: environmentOf(order),
    volumeMounts: [
      { name: "values", mountPath: "/config" },
      { name: "content", mountPath: "/chart" },
    ],
  };
  const template = {
    metadata: {
      labels,
      annotations: { [CONFIG_HASH]: `SHA256=${order.configHash.toUpperCase()}` },
    },
    spec: {
      restartPolicy: "OnFailure",
      serviceAccountName: `helm-${name}`,
      // Shorter than k3s's 30 s, so that a Helm whose Job is replaced is really cut off.
      terminationGracePeriodSeconds: 1,
      containers: [container],
      volumes: [order.valuesVolume, { name: "content", configMap: { name: `chart-content-${name}` } }],
    },
  };
  // A label's value holds 63 characters. What is added below is left out of the hash, or no Job would ever be current.
  const hash = sha256(template).slice(0, 63);
  if (order.generation === "0.17") {
    container.env.push(
      { name: "EXPECTED_RELEASE_REVISION", value: String(order.revision) },
      { name: "CONFIG_HASH", value: hash },
    );
  }
  const owner = { apiVersion: HELM_API, kind: "HelmChart", name, uid, controller: false };
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: {
      namespace,
      name: jobNameOf(order.chart),
      labels,
      annotations: {
        "objectset.rio.cattle.io/owner-gvk": `${HELM_API}, Kind=HelmChart`,
        "objectset.rio.cattle.io/owner-name": name,
        "objectset.rio.cattle.io/owner-namespace": namespace,
        [TEMPLATE_HASH]: hash,
      },
      ...(order.generation === "0.17" && { ownerReferences: [owner] }),
    },
    spec: { backoffLimit: 1000, template },
  };
}
