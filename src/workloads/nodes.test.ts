import { describe, expect, it } from "vitest";
import { ARM64, object } from "../../test/support/objects.ts";
import { platformOf, trimNode } from "./nodes.ts";

const labelled = object("v1", "Node", "pi", { labels: { "kubernetes.io/arch": "arm64" } });

describe("platformOf", () => {
  it.each([
    ["amd64", "6.8.0-v7", undefined],
    ["arm64", "6.1.21-v8+", undefined],
    ["arm", "5.4.83-v7l+", "v7"],
    ["arm", "6.6.31+rpt-rpi-v6", "v6"],
    ["arm", "5.10.0-armv6l", "v6"],
    ["arm", "6.1.21-v8+", "v7"],
  ])("believes a kubelet that reports %s on kernel %s", (architecture, kernelVersion, variant) => {
    const node = { ...labelled, status: { nodeInfo: { operatingSystem: "linux", architecture, kernelVersion } } };
    expect(platformOf(node)).toEqual({ os: "linux", architecture, variant });
  });

  it("falls back on the labels, and guesses no architecture", () => {
    expect(platformOf({ ...labelled, status: { nodeInfo: { architecture: "" } } })).toEqual(ARM64);
    expect(platformOf(object("v1", "Node", "new")).architecture).toBe("unknown");
  });
});

describe("trimNode", () => {
  it("keeps what scheduling needs and drops the bulk", () => {
    const spec = { unschedulable: true, taints: [{ key: "edge", effect: "NoSchedule" }] };
    const [ready, nodeInfo] = [{ type: "Ready", status: "True" }, { architecture: "arm64" }];
    const images = [{ names: ["many"] }];
    const status = { nodeInfo, conditions: [{ type: "DiskPressure", status: "False" }, ready], images };
    expect(trimNode({ ...labelled, spec, status })).toEqual({
      ...labelled,
      metadata: { name: "pi", labels: labelled.metadata.labels, annotations: {} },
      spec,
      status: { nodeInfo, conditions: [ready] },
    });
  });
});
