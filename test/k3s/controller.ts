import type { KubernetesObject, V1Job, V1Pod, V1Secret } from "@kubernetes/client-node";
import { ignoreNotFound } from "../cluster/api-client.ts";
import { ApiError, type Cluster, eventually } from "../cluster/index.ts";
import { messageOf } from "../cluster/processes.ts";
import type { HelmVersion } from "../support/helm.ts";
import { type Generation, HELM_API, type HelmChart, type HelmChartConfig } from "./api.ts";
import { followChanges } from "./changes.ts";
import { pushHelmImage } from "./images.ts";
import { CHART_LABEL, CONFIG_HASH, jobFor, jobNameOf, sha256, supportFor, TEMPLATE_HASH } from "./job.ts";
import { type NodeServer, serveToPods } from "./node-server.ts";
import { revisionsOf } from "./releases.ts";
import { valuesOf } from "./values.ts";

export interface ControllerOptions {
  /** Each test runs its own controller, for its own namespace. */
  namespace: string;
  generation: Generation;
  helm: HelmVersion;
}

const RETRY_MS = 500;

/**
 * Stands in for k3s's helm-controller: it keeps one Job per HelmChart, and replaces it after any change. 0.17 also
 * replaces a completed Job whose release is not deployed.
 */
export class HelmController {
  /** The releases that an entry script began to uninstall. */
  readonly uninstalled: string[] = [];
  /** The HelmCharts whose Job was replaced while its Helm was running. */
  readonly killed: string[] = [];
  private readonly made = new Map<string, KubernetesObject>();
  private readonly stopping = new AbortController();
  private image = "";
  private traces?: NodeServer;
  private lastSync = Promise.resolve();
  private isSyncQueued = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly options: ControllerOptions,
  ) {}

  async start(): Promise<void> {
    const { namespace, helm } = this.options;
    this.image = await pushHelmImage(this.cluster, helm);
    this.traces = await serveToPods((release) => {
      this.uninstalled.push(release);
      return "noted";
    });
    for (const path of [
      `/apis/${HELM_API}/namespaces/${namespace}/helmcharts`,
      `/apis/${HELM_API}/namespaces/${namespace}/helmchartconfigs`,
      `/apis/batch/v1/namespaces/${namespace}/jobs`,
      `/api/v1/namespaces/${namespace}/secrets`,
    ]) {
      void followChanges(this.cluster, path, this.stopping.signal, () => this.queueSync());
    }
  }

  /** Removes the HelmCharts, their HelmChartConfigs and all that it made for them. Releases stay. */
  async stop(): Promise<void> {
    const { cluster, options } = this;
    this.stopping.abort();
    await this.lastSync;
    for (const chart of await this.charts()) await this.setFinalizers(chart, []).catch(ignoreNotFound);
    const configs = await cluster.list(HELM_API, "HelmChartConfig", options.namespace);
    for (const object of [...(await this.charts()), ...configs, ...this.made.values()]) await this.remove(object);
    await eventually("the Helm pods are gone", async () => {
      const { length } = await cluster.list("v1", "Pod", options.namespace, CHART_LABEL);
      if (length > 0) throw new Error(`${length} are left`);
    });
    this.traces?.stop();
  }

  private queueSync(): void {
    if (this.isSyncQueued) return;
    this.isSyncQueued = true;
    this.lastSync = this.lastSync.then(() => this.syncAll());
  }

  private async syncAll(): Promise<void> {
    this.isSyncQueued = false;
    if (this.stopping.signal.aborted) return;
    try {
      for (const chart of await this.charts()) await this.sync(chart);
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409)) console.error(`helm-controller: ${messageOf(error)}`);
      setTimeout(() => this.queueSync(), RETRY_MS).unref();
    }
  }

  private charts(): Promise<HelmChart[]> {
    return this.cluster.list<HelmChart>(HELM_API, "HelmChart", this.options.namespace);
  }

  private async sync(chart: HelmChart): Promise<void> {
    const { namespace, name, deletionTimestamp, finalizers = [], annotations = {} } = chart.metadata;
    if (!(chart.spec.chart || chart.spec.chartContent) || "helmcharts.helm.cattle.io/unmanaged" in annotations) return;
    if (!deletionTimestamp && finalizers.length === 0) {
      const finalizer = this.options.generation === "0.17" ? "on-helm-chart-remove" : "helm-controller";
      await this.setFinalizers(chart, [`wrangler.cattle.io/${finalizer}`]);
    }
    if (deletionTimestamp && !(await this.removeJob(name, `helm-install-${name}`))) return;
    const job = await this.ensureJob(chart);
    const jobName = job.metadata?.name ?? "";
    if (chart.status?.jobName !== jobName) {
      const path = `/apis/${HELM_API}/namespaces/${namespace}/helmcharts/${name}/status`;
      await this.cluster.api("PATCH", path, { status: { jobName } });
    }
    if (deletionTimestamp && job.status?.succeeded) {
      await this.setFinalizers(chart, []);
      await this.cluster.remove("batch/v1", "Job", namespace, jobName);
    }
  }

  private async ensureJob(chart: HelmChart): Promise<V1Job> {
    const { cluster, image } = this;
    const { namespace, generation } = this.options;
    const { name } = chart.metadata;
    const config = (await cluster.get<HelmChartConfig>(HELM_API, "HelmChartConfig", namespace, name))?.spec;
    const { holder, volume, watched } = valuesOf(generation, chart, config);
    const referenced = await Promise.all(
      watched.map(async (ref) => (await cluster.get<V1Secret>("v1", "Secret", namespace, ref.name))?.data?.[ref.key]),
    );
    const configHash = sha256([holder.data, referenced, chart.spec.chartContent]);
    const uninstallTraceUrl = `${this.traces?.url}/${name}`;
    const order = { generation, chart, config, image, valuesVolume: volume, configHash, uninstallTraceUrl };

    // The Job is read first, so that a completed one is never judged by a revision from before its end.
    const existing = await cluster.get<V1Job>("batch/v1", "Job", namespace, jobNameOf(chart));
    const release = (await revisionsOf(cluster, chart.spec.targetNamespace ?? namespace, name)).at(-1);
    const job = jobFor({ ...order, revision: Number(release?.version ?? 0) });
    if (existing) {
      const hash = job.metadata.annotations[TEMPLATE_HASH];
      const isComplete = existing.status?.conditions?.some(({ type }) => type === "Complete");
      const isCurrent =
        generation === "0.17" && isComplete && !chart.metadata.deletionTimestamp
          ? release?.status === "deployed" && release[CONFIG_HASH] === hash
          : existing.metadata?.annotations?.[TEMPLATE_HASH] === hash && !existing.spec?.suspend;
      if (isCurrent || !(await this.removeJob(name, job.metadata.name))) return existing;
    }
    for (const object of [...supportFor(chart), holder, job]) {
      this.made.set(`${object.kind}/${object.metadata?.name}`, object);
      await cluster.apply(object);
    }
    return job;
  }

  /** Old controllers delete it at once, even in mid-run. 0.17 suspends it first, and gives false until its pods have ended. */
  private async removeJob(chartName: string, jobName: string): Promise<boolean> {
    const { cluster } = this;
    const { namespace, generation } = this.options;
    const job = await cluster.get<V1Job>("batch/v1", "Job", namespace, jobName);
    if (!job) return true;
    const selector = `batch.kubernetes.io/controller-uid=${job.metadata?.uid}`;
    const pods = await cluster.list<V1Pod>("v1", "Pod", namespace, selector);
    const isRunning = pods.some(({ status }) => status?.containerStatuses?.[0]?.state?.running);
    if (isRunning && !job.spec?.suspend) this.killed.push(chartName);
    if (generation === "0.17" && pods.some(({ status }) => !["Succeeded", "Failed"].includes(status?.phase ?? ""))) {
      await cluster.patch("batch/v1", "Job", namespace, jobName, { spec: { suspend: true } });
      setTimeout(() => this.queueSync(), RETRY_MS).unref();
      return false;
    }
    await cluster.remove("batch/v1", "Job", namespace, jobName);
    return true;
  }

  private async setFinalizers({ metadata: { namespace, name } }: HelmChart, finalizers: string[]): Promise<void> {
    await this.cluster.patch(HELM_API, "HelmChart", namespace, name, { metadata: { finalizers } });
  }

  private remove({ apiVersion = "", kind = "", metadata }: KubernetesObject): Promise<void> {
    return this.cluster.remove(apiVersion, kind, metadata?.namespace, metadata?.name ?? "");
  }
}

export async function startHelmController(cluster: Cluster, options: ControllerOptions): Promise<HelmController> {
  const controller = new HelmController(cluster, options);
  await controller.start();
  return controller;
}
