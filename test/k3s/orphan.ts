import { rm } from "node:fs/promises";
import type { TestContext } from "vitest";
import type { AnyObject } from "../cluster/index.ts";
import { type Chart, publishChart, staticFile } from "./charts.ts";
import type { K3sScenario } from "./scenario.ts";
import { installCrds, removeCrds } from "./server.ts";
import { crdsOf, filesIn } from "./traefik.ts";

/** Leaves an unlabelled CRD with one object, then adds the HelmChart `widgets`, whose templates hold that CRD. */
export async function collideWithOrphan(context: TestContext, s: K3sScenario, more: Chart["files"] = {}) {
  const { cluster } = s;
  const apiVersion = `${s.name}.example.com/v1`;
  const orphans = crdsOf(apiVersion, ["Widget"], "Left behind");
  const files = { ...filesIn("templates", crdsOf(apiVersion, ["Widget"], "New")), ...more };
  const chart = { name: s.name, version: "1.0.0", files };
  await installCrds(cluster, orphans);
  const url = await publishChart(cluster, chart);
  context.onTestFinished(async () => {
    await Promise.all([removeCrds(cluster, orphans), rm(staticFile(cluster, chart))]);
  });
  await s.apply({ apiVersion, kind: "Widget", metadata: { name: "precious" }, spec: { size: 3 } });
  await s.applyChart("widgets", { chart: url, failurePolicy: "reinstall" });
  return {
    crdName: `widgets.${s.name}.example.com`,
    widget: (): Promise<AnyObject | undefined> => cluster.get(apiVersion, "Widget", s.name, "precious"),
  };
}
