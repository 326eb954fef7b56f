import { describe, expect, test, vi } from "vitest";
import { controller, ended, object, ownedBy, pod, run } from "../../../test/support/objects.ts";
import type { AccessRequest } from "../../kube/access.ts";
import { ApiError } from "../../kube/errors.ts";
import type { KubeObject, ObjectMeta } from "../../model/objects.ts";
import { job } from "../../workloads/kinds/job.ts";
import { barePod } from "../../workloads/kinds/pod.ts";
import { MAX_EXAMINED_OBJECTS } from "../../helm/crds/contents.ts";
import {
  chartContent,
  chartObject,
  crd,
  installJob,
  instance,
  marks,
  refusalIn,
  revision,
  type World,
} from "./world.fixture.ts";

const anvil = crd("Anvil");
const reasonIn = async (world: World) => (await refusalIn(world))?.reason;

describe.for(["Adopt", "DeleteIfEmpty"])("under %s", (strategy) => {
  test.for<[string, Partial<ObjectMeta>]>([
    ["Terminating", { deletionTimestamp: "2025-01-01T00:00:00Z" }],
    ["ManagedByOperator", ownedBy(object("x.test/v1", "Provider", "p"))],
    ["ManagedByOperator", { labels: { "olm.managed": "true" } }],
    ["ManagedByOperator", { labels: { "objectset.rio.cattle.io/hash": "a" } }],
    ["ManagedByGitOps", { labels: { "kustomize.toolkit.fluxcd.io/name": "infra" } }],
    ["ManagedByGitOps", { annotations: { "argocd.argoproj.io/tracking-id": "infra" } }],
    ["LiveRelease", marks("other", "owner")],
  ])("one CRD of the set refuses the whole plan as %s", async ([reason, metadata]) => {
    const refusal = await refusalIn({
      strategy,
      objects: [anvil, crd("Bellow", metadata), revision("owner", 1, "deployed")],
      helmChart: { chartContent: await chartContent([anvil, crd("Bellow")]) },
    });
    expect(refusal).toEqual({ reason, advice: expect.stringContaining("bellows.x.test") });
  });

  test("a pod without the right costs one review and no read", async () => {
    const kube = { canServiceAccount: vi.fn(async () => false), get: vi.fn(), list: vi.fn(), readFile: vi.fn() };
    expect(await reasonIn({ strategy, objects: [anvil], kube })).toBe("PodNotAllowed");
    const verb = strategy === "Adopt" ? "patch" : "delete";
    const request = {
      verb,
      group: "apiextensions.k8s.io",
      resource: "customresourcedefinitions",
      name: "anvils.x.test",
    };
    expect(kube.canServiceAccount.mock.calls).toEqual([[{ namespace: "shop", name: "installer" }, request]]);
    for (const read of [kube.get, kube.list, kube.readFile]) expect(read).not.toHaveBeenCalled();
  });

  test("the pod needs the right to every CRD of the set", async () => {
    const objects = [anvil, crd("Bellow")];
    const canServiceAccount = async (_account: unknown, { name }: AccessRequest) => name === "anvils.x.test";
    const helmChart = { chartContent: await chartContent(objects) };
    expect(await reasonIn({ strategy, objects, helmChart, kube: { canServiceAccount } })).toBe("PodNotAllowed");
  });
});

describe("the release that a CRD names", () => {
  const marked = crd("Anvil", marks("other", "owner"));
  const charts = crd("HelmChart", {}, { group: "helm.cattle.io" });
  const fluxCrd = crd("HelmRelease", {}, { group: "helm.toolkit.fluxcd.io" });
  const flux = (name: string, more: object) => ({
    ...object("helm.toolkit.fluxcd.io/v1", "HelmRelease", name),
    ...more,
  });

  test.for<[string, KubeObject[]]>([
    ["a failed revision", [revision("owner", 1, "failed")]],
    ["a record in a ConfigMap", [revision("owner", 1, "deployed", [], "ConfigMap")]],
    ["a HelmChart", [charts, chartObject("owner", { targetNamespace: "other" }, "kube-system")]],
    ["a HelmRelease", [fluxCrd, flux("x", { spec: { releaseName: "owner", targetNamespace: "other" } })]],
    ["a HelmRelease's history", [fluxCrd, flux("x", { status: { history: [{ namespace: "other", name: "owner" }] } })]],
  ])("is alive by %s", async ([, objects]) => {
    expect(await reasonIn({ objects: [marked, ...objects] })).toBe("LiveRelease");
  });

  test("is alive when podmend may not look", async () => {
    expect(await reasonIn({ objects: [marked, fluxCrd], forbidden: ["HelmRelease"] })).toBe("LiveRelease");
    expect(await reasonIn({ objects: [marked], forbidden: ["Secret"] })).toBe("LiveRelease");
  });

  test("is looked for everywhere when its namespace is missing", async () => {
    const objects = [crd("Anvil", marks(undefined, "owner")), revision("owner", 1, "deployed")];
    expect(await reasonIn({ objects })).toBe("LiveRelease");
  });

  test("is gone once its newest revision is uninstalled", async () => {
    const history = [revision("owner", 9, "failed", [anvil]), revision("owner", 10, "uninstalled", [anvil])];
    const others = [charts, chartObject("owner", {}), revision("unrelated", 1, "deployed", [crd("OtherAnvil")])];
    expect(await reasonIn({ objects: [marked, ...history, ...others] })).toBeUndefined();
  });
});

describe("a CRD without marks is still refused", () => {
  test("when it is in a live release's manifest", async () => {
    expect(await reasonIn({ objects: [anvil, revision("owner", 1, "deployed", [anvil])] })).toBe("LiveRelease");
  });

  test("when a deployed release has it in its crds folder", async () => {
    const reasonAfter = (...statuses: string[]) =>
      reasonIn({
        objects: [anvil, ...statuses.map((each, index) => revision("owner", index + 1, each, [], "Secret", [anvil]))],
      });
    expect(await reasonAfter("deployed")).toBe("LiveRelease");
    expect(await reasonAfter("deployed", "failed")).toBe("LiveRelease");
    expect(await reasonAfter("failed")).toBeUndefined();
    expect(await reasonAfter("deployed", "uninstalled")).toBeUndefined();
  });

  test("when an Argo CD Application lists it", async () => {
    const resources = [{ kind: anvil.kind, name: "anvils.x.test" }];
    const application = { ...object("argoproj.io/v1", "Application", "infra"), status: { resources } };
    const objects = [anvil, crd("Application", {}, { group: "argoproj.io" }), application];
    expect(await reasonIn({ objects })).toBe("ManagedByGitOps");
    await expect(reasonIn({ objects, forbidden: ["Application"] })).rejects.toMatchObject({ status: 403 });
  });

  test("when it is part of the Gateway API", async () => {
    const gateway = crd("Gateway", {}, { group: "gateway.networking.k8s.io" });
    expect(await reasonIn({ objects: [gateway], named: gateway.metadata.name })).toBe("GatewayAPI");
  });
});

describe("the chart's CRD", () => {
  const reasonFor = async (inChart: Parameters<typeof crd>[2], objects: KubeObject[], more: Partial<World> = {}) =>
    reasonIn({
      objects: [crd("Anvil", {}, { fields: ["size", "colour"] }), installJob("web", "abort"), ...objects],
      helmChart: { chartContent: await chartContent([crd("Anvil", {}, inChart)]) },
      ...more,
    });

  test("must have every stored version", async () => {
    expect(await reasonFor({ version: "v2" }, [])).toBe("StoredVersions");
  });

  test("may lack a field only if no object has it", async () => {
    expect(await reasonFor({}, [instance("Anvil")])).toBeUndefined();
    expect(await reasonFor({}, [instance("Anvil"), instance("Anvil", { colour: "red" })])).toBe("WouldPrune");
  });

  test("may lack no field when the objects cannot all be examined", async () => {
    const many = Array.from({ length: MAX_EXAMINED_OBJECTS + 1 }, () => instance("Anvil"));
    expect(await reasonFor({}, many)).toBe("WouldPrune");
    expect(await reasonFor({}, [], { forbidden: ["Anvil"] })).toBe("WouldPrune");
    expect(await reasonFor({ fields: ["size", "colour", "new"] }, many)).toBeUndefined();
  });
});

test("an outage is not taken for an answer", async () => {
  const list = () => {
    throw new ApiError(503, "unavailable");
  };
  await expect(reasonIn({ objects: [anvil], kube: { list } })).rejects.toMatchObject({ status: 503 });
});

test("nothing is planned where Helm will not run again", async () => {
  const failedJob = job({ ...controller("Job"), status: { conditions: [{ type: "Failed", status: "True" }] } });
  const endedPod = pod({ helm: ended(run(1)) }, { status: { phase: "Failed" } });
  expect(await reasonIn({ objects: [anvil], context: { workload: failedJob } })).toBe("JobFailed");
  expect(await reasonIn({ objects: [anvil, installJob("web", "abort", "Failed")], helmChart: {} })).toBe("JobFailed");
  expect(await reasonIn({ objects: [anvil], context: { pod: endedPod, workload: barePod(endedPod) } })).toBe(
    "PodEnded",
  );
  expect(await reasonIn({ objects: [anvil], context: { pod: endedPod } })).toBeUndefined();
});

test("nothing is planned twice, or for a conflict that has passed", async () => {
  expect(await reasonIn({ objects: [anvil], context: { isBanned: () => true } })).toBe("Banned");
  expect(await reasonIn({ objects: [crd("Anvil", marks("shop", "web"))] })).toBe("NoConflict");
  expect(await reasonIn({ objects: [] })).toBe("NoConflict");
});
