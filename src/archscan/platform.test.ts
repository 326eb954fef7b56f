import { expect, test } from "vitest";
import type { PodSpec, Requirement } from "../model/objects.ts";
import { keptOffBy } from "./platform.ts";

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
