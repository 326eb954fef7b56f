import { describe, expect, test } from "vitest";
import type { ScanReport } from "../../src/archscan/report.ts";
import type { SimulatedNode } from "../cluster/index.ts";
import { podmend } from "../support/command.ts";
import { workload } from "../support/manifests.ts";
import { containing, scenario } from "../support/scenario.ts";
import { useSimulatedCluster } from "../support/simulated.ts";

const NODES: SimulatedNode[] = [
  { name: "arm64-1", platform: "arm64", containerd: "1.7.27" },
  { name: "arm64-2", platform: "arm64", containerd: "2.1.9" },
  { name: "arm64-2-2", platform: "arm64", containerd: "2.2.2" },
  { name: "arm-1", platform: "arm", containerd: "1.7.27" },
  { name: "arm-2", platform: "arm", containerd: "2.1.9" },
  { name: "arm-k3s", platform: "arm", containerd: "2.1.4-k3s1" },
];
const world = useSimulatedCluster({}, NODES);

const on = (node: string, image: string) =>
  workload("Deployment", "web", {
    nodeSelector: { "kubernetes.io/hostname": node },
    containers: [{ name: "main", image }],
  });

describe.concurrent("an index with only a compatible platform", () => {
  test.for([
    ["arm64-2", "arm/v7", "arm64"],
    ["arm-2", "arm/v6", "arm/v7"],
  ] as const)("is replaced on %s, which does not pull %s", async ([node, compatible, exact], context) => {
    const s = await scenario(context, world.cluster, `strict-${node}`);
    const broken = await s.push("app:1.0.0", { platforms: ["amd64", compatible] });
    await s.push("app:1.0.1", { platforms: ["amd64", compatible] });
    const fixed = await s.push("app:1.0.2", { platforms: ["amd64", exact] });
    await s.apply(on(node, broken));
    const summary = containing(`does not fall back to linux/${compatible}`);
    await s.finding("web", { state: "Fixed", cause: "WrongArchitecture", confidence: "Confirmed", summary });
    await s.runs("web", fixed);
    expect(await s.phases()).toEqual(["Succeeded"]);
  });

  test.for(["arm-1", "arm-k3s"])("is a replacement on %s, which pulls it", async (node, context) => {
    const s = await scenario(context, world.cluster, `lenient-${node}`);
    const broken = await s.push("app:1.0.0", { platforms: ["amd64", "arm64"] });
    const fixed = await s.push("app:1.0.1", { platforms: ["amd64", "arm/v6"] });
    await s.apply(on(node, broken));
    await s.finding("web", { state: "Fixed" });
    await s.runs("web", fixed);
  });

  test("runs on containerd 1, though arch-scan warns of the cluster's other nodes", async (context) => {
    const s = await scenario(context, world.cluster, "scanned");
    const image = await s.push("app:1.0.0", { platforms: ["amd64", "arm/v7"] });
    await s.apply(on("arm64-1", image));
    await s.runs("web", image);
    const { stdout } = await podmend(
      world.cluster,
      "arch-scan",
      "--platform",
      "linux/arm64",
      "-n",
      s.name,
      "-o",
      "json",
    );
    expect((JSON.parse(stdout) as ScanReport).findings).toMatchObject([
      { verdict: "NoBuild", confidence: "Likely", summary: containing("containerd://2.1.9 does not fall back") },
    ]);
  });
});

test("an image that containerd 2.2 does not unpack is replaced by one whose config agrees with its index", async (context) => {
  const s = await scenario(context, world.cluster, "not-unpacked");
  const broken = await s.push("app:1.0.0", { platforms: ["amd64"] });
  await s.push("app:1.0.1", { platforms: ["amd64", "arm64"], configArchitecture: "amd64" });
  const fixed = await s.push("app:1.0.2", { platforms: ["amd64", "arm64"] });
  await s.apply(on("arm64-2-2", broken));
  await s.finding("web", { state: "Fixed", cause: "WrongArchitecture", summary: containing("does not unpack it") });
  await s.runs("web", fixed);
  expect(await s.phases()).toEqual(["Succeeded"]);
});
