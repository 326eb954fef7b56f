import type { V1Job, V1Secret } from "@kubernetes/client-node";
import { expect, type TestContext } from "vitest";
import { type Cluster, eventually } from "../cluster/index.ts";
import { OPERATOR_NAMESPACE } from "../support/rights.ts";
import { API, Scenario } from "../support/scenario.ts";
import { type ChartSpec, HELM_API, type HelmChart, type HelmChartConfig, helmChart } from "./api.ts";
import { type ControllerOptions, type HelmController, startHelmController } from "./controller.ts";
import { CHART_LABEL } from "./job.ts";
import { revisionsOf } from "./releases.ts";
import { removeTraefik } from "./traefik.ts";

export const CRD_POLICY = "traefik-crd";

/** A scenario whose namespace has a helm-controller. */
export class K3sScenario extends Scenario {
  constructor(
    cluster: Cluster,
    name: string,
    readonly controller: HelmController,
  ) {
    super(cluster, name);
  }

  applyChart(name: string, spec: ChartSpec): Promise<void> {
    return this.apply(helmChart(this.name, name, spec));
  }

  chart(name: string): Promise<HelmChart | undefined> {
    return this.cluster.get<HelmChart>(HELM_API, "HelmChart", this.name, name);
  }

  config(name: string): Promise<HelmChartConfig | undefined> {
    return this.cluster.get<HelmChartConfig>(HELM_API, "HelmChartConfig", this.name, name);
  }

  /** The statuses of the release's revisions, oldest first. */
  async history(release: string): Promise<(string | undefined)[]> {
    return (await revisionsOf(this.cluster, this.name, release)).map(({ status }) => status);
  }

  /** The number of the release's newest revision. Helm keeps only the last ten. */
  async revision(release: string): Promise<number> {
    return Number((await revisionsOf(this.cluster, this.name, release)).at(-1)?.version ?? 0);
  }

  installed(release: string): Promise<void> {
    return eventually(`${release} is deployed`, async () => {
      expect((await this.history(release)).at(-1)).toBe("deployed");
      expect((await this.get<V1Job>("Job", `helm-install-${release}`)).status?.succeeded).toBe(1);
    });
  }

  /**
   * Switches to Auto. An adoption may wait 15 s for the kubelet's retry, so traefik-crd gets a policy of its own. The
   * move has less time than that, and lasts only because it waits for the adoption.
   */
  async repairTraefik(verify: object = { stableFor: "4s", timeout: "12s" }): Promise<void> {
    const podSelector = { matchLabels: { [CHART_LABEL]: "traefik-crd" } };
    await this.setPolicy({ mode: "Auto", priority: 1, podSelector }, CRD_POLICY);
    await this.setPolicy({ mode: "Auto", verify });
  }

  /** The pods are removed with the scenario, and Helm's errors are only in their logs. */
  async printHelmLogs(): Promise<void> {
    console.error(await this.kubectl("logs", "--selector", CHART_LABEL, "--prefix", "--tail=5").catch(String));
  }

  expectNoHarm(): void {
    const { uninstalled, killed } = this.controller;
    expect({ uninstalled, killed }).toEqual({ uninstalled: [], killed: [] });
  }
}

/** kube-system cannot be deleted, and the next scenario there must find no release, ban or Event of this one. */
async function clearKubeSystem(cluster: Cluster): Promise<void> {
  await cluster.remove(API, "RemediationPolicy", undefined, CRD_POLICY);
  await removeTraefik(cluster);
  await cluster.api("DELETE", `/apis/${API}/namespaces/kube-system/remediations`);
  await cluster.api("DELETE", "/api/v1/namespaces/kube-system/events");
  for (const { metadata, data } of await cluster.list<V1Secret>(
    "v1",
    "Secret",
    OPERATOR_NAMESPACE,
    "podmend.dev/record",
  )) {
    const { target } = JSON.parse(atob(data?.["record.json"] ?? "")) as { target: { namespace?: string } };
    if (target.namespace === "kube-system")
      await cluster.remove("v1", "Secret", OPERATOR_NAMESPACE, metadata?.name ?? "");
  }
}

/** The policy starts in Auto unless `policy` says otherwise. All is removed when the test ends. */
export async function k3sScenario(
  context: TestContext,
  cluster: Cluster,
  options: ControllerOptions,
  policy: object = {},
): Promise<K3sScenario> {
  if (!cluster.realKubelet) context.skip("Helm runs in pods only on the real kubelet");
  const { namespace } = options;
  if (namespace !== "kube-system") await cluster.createNamespace(namespace);
  const created = new K3sScenario(cluster, namespace, await startHelmController(cluster, options));
  context.onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") await created.printHelmLogs();
    await cluster.remove(API, "RemediationPolicy", undefined, namespace);
    await created.controller.stop();
    await (namespace === "kube-system"
      ? clearKubeSystem(cluster)
      : cluster.remove("v1", "Namespace", undefined, namespace));
  });
  await created.setPolicy({ mode: "Auto", ...policy });
  return created;
}
