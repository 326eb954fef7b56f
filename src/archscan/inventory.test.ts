import { expect, test } from "vitest";
import {
  ARM64,
  controller,
  NEW_IMAGE,
  object,
  OLD_IMAGE,
  ownedBy,
  pod,
  running,
  stampAgo,
} from "../../test/support/objects.ts";
import type { KubeObject, PodSpec, Requirement } from "../model/objects.ts";
import { Inventory, keptOffBy, withTemplate } from "./inventory.ts";

async function usesOf(...objects: KubeObject[]): Promise<string[]> {
  const inventory = new Inventory(ARM64, { get: async () => undefined, nodes: [], policies: [], webhooks: [] });
  for (const each of objects) await inventory.add(withTemplate(each));
  return (await inventory.finish()).map(
    ({ workload, container, origin }) => `${workload.target.kind} ${container.image} ${origin}`,
  );
}

function replicaSet(name: string, owner: KubeObject, image: string, replicas: number, age = 0): KubeObject {
  const set = controller("ReplicaSet", name, { ...ownedBy(owner), creationTimestamp: stampAgo(age) }, [
    { name: "app", image },
  ]);
  return Object.assign(set, { spec: { ...set.spec, replicas } });
}

const deployment = controller("Deployment", "web", {}, [{ name: "app", image: NEW_IMAGE }]);

test("an earlier revision counts only while it still has to keep pods", async () => {
  const withOld = (replicas: number): Promise<string[]> => {
    const old = replicaSet("web-old", deployment, OLD_IMAGE, replicas);
    return usesOf(deployment, old, pod({ app: running(1) }, { metadata: ownedBy(old) }));
  };
  expect(await withOld(1)).toEqual([`Deployment ${NEW_IMAGE} template`, `Deployment ${OLD_IMAGE} outdated`]);
  expect(await withOld(0)).toEqual([`Deployment ${NEW_IMAGE} template`]);
});

test("another operator's workload that is scaled to zero is known by its newest ReplicaSet", async () => {
  const rollout = object("argoproj.io/v1alpha1", "Rollout", "web");
  const sets = [replicaSet("new", rollout, NEW_IMAGE, 0, 10), replicaSet("old", rollout, OLD_IMAGE, 0, 99)];
  expect(await usesOf(...sets)).toEqual([`Rollout ${NEW_IMAGE} template`]);
});

test("pods that differ only in their options add one use", async () => {
  const metadata = ownedBy(object("db.test/v1", "Database", "db"));
  const pods = Array.from({ length: 50 }, (_, id) =>
    pod({ app: running(1) }, { name: `db-${id}`, metadata, container: { args: [`--id=${id}`] } }),
  );
  expect(await usesOf(...pods)).toEqual([`Database ${OLD_IMAGE} template`]);
});

const arch = (operator: string, ...values: string[]): Requirement => ({ key: "kubernetes.io/arch", operator, values });
const pool: Requirement = { key: "pool", operator: "In", values: ["old"] };
const terms = (...each: Requirement[][]): Partial<PodSpec> => {
  const nodeSelectorTerms = each.map((matchExpressions) => ({ matchExpressions }));
  return { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } };
};

test.for<[string, Partial<PodSpec>, boolean]>([
  ["no rule", {}, false],
  ["a selector for amd64", { nodeSelector: { "beta.kubernetes.io/arch": "amd64" } }, true],
  ["a selector for Windows", { nodeSelector: { "kubernetes.io/os": "windows" } }, true],
  ["a label that a new node may have", { nodeSelector: { pool: "old", "kubernetes.io/os": "linux" } }, false],
  ["an affinity for both", terms([arch("In", "amd64", "arm64")]), false],
  ["an affinity against arm64", terms([pool, arch("NotIn", "arm64")]), true],
  ["a second term that lets it in", terms([arch("In", "amd64")], [pool]), false],
])("%s keeps pods off arm64, or not", ([, spec, expected]) => {
  expect(keptOffBy({ containers: [], ...spec }, { os: "linux", architecture: "arm64" }) !== undefined).toBe(expected);
});
