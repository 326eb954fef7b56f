import { describe, expect, it } from "vitest";
import { definiteOutcome } from "../../../test/support/remedies.ts";
import type { KubeObject, NodeSelectorTerm, PodSpec } from "../../model/objects.ts";
import { mayLandOn } from "../../workloads/scheduling.ts";
import { multiArchImage } from "./index.ts";
import { pinnedTerms } from "./pinning.ts";
import {
  adviceOf,
  AMD64_ONLY,
  ARM64_ONLY,
  contextOf,
  gist,
  kubeWith,
  MULTI,
  node,
  outcomeOf,
  podOn,
  TestRegistry,
  type World,
} from "./world.fixture.ts";

import fc from "fast-check";

const image = "team/app:1.2.3";
const PIN = "pin the pods to amd64 nodes";
const pi = node("pi", "arm64");
const pc = node("pc", "amd64");
const mixed: World = { image, registry: { [image]: AMD64_ONLY }, nodes: [pi, pc] };
const containers = [{ name: "app", image }];
const onAmd64 = { key: "kubernetes.io/arch", operator: "In", values: ["amd64"] };
const onHosts = (...values: string[]): NodeSelectorTerm => ({
  matchExpressions: [{ key: "kubernetes.io/hostname", operator: "In", values }],
});
const requiring = (nodeSelectorTerms: NodeSelectorTerm[]): Pick<PodSpec, "affinity"> => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
});

describe("a pin", () => {
  it("adds an affinity where there is none", async () => {
    const outcome = await outcomeOf(mixed);
    const plan = "plan" in outcome ? outcome.plan : undefined;
    expect(plan?.steps.flatMap((step) => ("changes" in step ? step.changes : []))).toStrictEqual([
      {
        path: [
          "spec",
          "template",
          "spec",
          "affinity",
          "nodeAffinity",
          "requiredDuringSchedulingIgnoredDuringExecution",
        ],
        to: { nodeSelectorTerms: [{ matchExpressions: [onAmd64] }] },
      },
    ]);
    expect(plan?.success).toStrictEqual({ kind: "podsRun", containers: ["app"] });
    expect(plan?.mitigation).toContain("does not run on linux/arm64");
  });

  it("joins every term but an empty one", async () => {
    const byName = { matchFields: [{ key: "metadata.name", operator: "In", values: ["pi"] }] };
    const terms = [onHosts("pc"), {}, byName];
    const pinned = [
      { matchExpressions: [{ values: ["pc"] }, onAmd64] },
      {},
      { ...byName, matchExpressions: [onAmd64] },
    ];
    expect(await outcomeOf({ ...mixed, spec: requiring(terms) })).toMatchObject({
      plan: { steps: [{ changes: [{ from: { nodeSelectorTerms: terms }, to: { nodeSelectorTerms: pinned } }] }] },
    });
  });

  it("takes away the nodes of other architectures, and adds none", () => {
    const nodes = [pi, pc, node("old", "arm")];
    const requirement = fc.record({
      key: fc.constantFrom("kubernetes.io/arch", "kubernetes.io/hostname", "disk"),
      operator: fc.constantFrom("In", "NotIn", "Exists", "DoesNotExist"),
      values: fc.subarray(["amd64", "arm64", "pi", "pc", "old"]),
    });
    const terms = fc.option(
      fc.array(fc.record({ matchExpressions: fc.array(requirement, { maxLength: 2 }) }), { maxLength: 3 }),
      { nil: undefined },
    );
    fc.assert(
      fc.property(terms, fc.subarray(["amd64", "arm"], { minLength: 1 }), (before, architectures) => {
        const reached = (each?: NodeSelectorTerm[]) =>
          nodes.filter((one) => mayLandOn({ containers, ...(each && requiring(each)) }, one));
        expect(reached(pinnedTerms(before, architectures))).toEqual(
          reached(before).filter(({ status }) => architectures.includes(status?.nodeInfo?.architecture ?? "")),
        );
      }),
      { seed: 1 },
    );
  });

  const gpu = node("pc", "amd64", { taints: [{ key: "gpu", value: "yes", effect: "NoSchedule" }] });
  const newer = { [image]: AMD64_ONLY, "team/app:1.2.4": MULTI };
  it.each<[string, Partial<World>, string]>([
    ["the policy forbids it", { settings: { pinToNodes: false } }, "NoCandidate"],
    ["it is a DaemonSet", { kind: "DaemonSet" }, "NoCandidate"],
    ["the template names a node", { spec: { nodeName: "pi" } }, "NoCandidate"],
    ["the other node is cordoned", { nodes: [pi, node("pc", "amd64", { unschedulable: true })] }, "NoCandidate"],
    ["the other node is not ready", { nodes: [pi, node("pc", "amd64", {}, "Unknown")] }, "NoCandidate"],
    ["the other node is tainted", { nodes: [pi, gpu] }, "NoCandidate"],
    ["the taint is tolerated", { nodes: [pi, gpu], spec: { tolerations: [{ key: "gpu", value: "yes" }] } }, PIN],
    ["a third architecture fails too", { nodes: [pi, pc, node("old", "arm")] }, PIN],
    [
      "the pod has data on its node",
      { spec: { volumes: [{ name: "data", hostPath: { path: "/srv" } }] } },
      "NoCandidate",
    ],
    ["it only reads the time zone", { spec: { volumes: [{ name: "tz", hostPath: { path: "/etc/localtime" } }] } }, PIN],
    [
      "another container needs this node",
      {
        registry: { [image]: AMD64_ONLY, "team/init:1": ARM64_ONLY },
        spec: { initContainers: [{ name: "init", image: "team/init:1" }] },
      },
      "NoCandidate",
    ],
    ["a newer version exists", { registry: newer }, "team/app:1.2.4"],
    ["a replica is Ready", { registry: newer, otherPods: [podOn("pc", { containers }, "True")] }, PIN],
    [
      "a failing replica seems Ready",
      { registry: newer, otherPods: [podOn("pi", { containers }, "True")] },
      "team/app:1.2.4",
    ],
  ])("when %s", async (_, changes, expected) => {
    expect(gist(await outcomeOf({ ...mixed, ...changes }))).toBe(expected);
  });

  it("needs what the tag gives now to run there too", async () => {
    const registry = new TestRegistry({ [image]: AMD64_ONLY });
    const context = await contextOf({ ...mixed, registry });
    registry.push(image, { builds: { s390x: "s390x" }, content: "moved" });
    expect(adviceOf(await definiteOutcome(multiArchImage, context))).toContain(
      `not pinned to amd64 nodes: ${image} has no build for linux/amd64`,
    );
  });
});

describe("a pin with claims", () => {
  const stored = (name: string, spec: object): (KubeObject & { spec: object })[] => [
    { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name }, spec: { volumeName: "pv" } },
    { apiVersion: "v1", kind: "PersistentVolume", metadata: { name: "pv" }, spec },
  ];
  const localTo = (host: string): object => ({
    local: {},
    nodeAffinity: { required: { nodeSelectorTerms: [onHosts(host)] } },
  });

  it.each<[string, Parameters<typeof kubeWith>[0], string]>([
    ["network storage", stored("data", { nfs: {} }), PIN],
    ["a volume on the other node", stored("data", localTo("pc")), PIN],
    ["a volume on this node", stored("data", localTo("pi")), "NoCandidate"],
    ["a host path with no affinity", stored("data", { hostPath: {} }), "NoCandidate"],
    ["a claim that is not there", [], "NoCandidate"],
    ["a claim that may not be read", "forbidden", "NoCandidate"],
  ])("on %s", async (_, objects, expected) => {
    const spec = { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] };
    expect(gist(await outcomeOf({ ...mixed, spec }, { kube: kubeWith(objects) }))).toBe(expected);
  });

  it("respects the claim of a StatefulSet's pod that does not exist now", async () => {
    const context = await contextOf({ ...mixed, kind: "StatefulSet" });
    Object.assign(context.workload.object, { spec: { volumeClaimTemplates: [{ metadata: { name: "data" } }] } });
    const outcome = await definiteOutcome(multiArchImage, {
      ...context,
      kube: kubeWith(stored("data-web-2", localTo("pi"))),
    });
    expect(adviceOf(outcome)).toContain("its claim data-web-2 is bound to a volume that the other nodes cannot reach");
  });
});
