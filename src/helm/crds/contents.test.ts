import { expect, test } from "vitest";
import { droppedField, prunedField } from "./contents.ts";
import type { Schema } from "./crd.ts";

const OPEN: Schema = { "x-kubernetes-preserve-unknown-fields": true };
const fields = (properties: Schema["properties"]): Schema => ({ properties });
const root = (spec: Schema): Schema => fields({ spec });

test.for<[string, unknown, Schema, string | undefined]>([
  ["a declared field", { a: 1 }, fields({ a: {} }), undefined],
  ["an undeclared field", { a: 1, b: 2 }, fields({ a: {} }), "spec.b"],
  ["a name that every object has", { constructor: 1 }, fields({}), "spec.constructor"],
  ["a field of a list's item", [{ a: 1 }, { b: 1 }], { items: fields({ a: {} }) }, "spec[].b"],
  ["a map's value", { any: { b: 1 } }, { additionalProperties: fields({ a: {} }) }, "spec.any.b"],
  ["preserved fields", { any: { b: 1 } }, OPEN, undefined],
  ["a declared field among preserved ones", { a: { b: 1 } }, { ...OPEN, ...fields({ a: {} }) }, "spec.a.b"],
  ["an embedded object", { kind: "A", metadata: { name: "a" } }, { "x-kubernetes-embedded-resource": true }, undefined],
])("pruning of %s", ([, spec, schema, field]) => {
  expect(prunedField({ apiVersion: "x/v1", kind: "A", metadata: { name: "a" }, spec }, root(schema))).toBe(field);
});

test.for<[string, Schema, Schema, string | undefined]>([
  ["gains a field", fields({ a: {} }), fields({ a: {}, b: {} }), undefined],
  ["loses a field", fields({ a: {}, b: {} }), fields({ a: {} }), "spec.b"],
  ["loses a field in a list", { items: fields({ a: {} }) }, { items: fields({}) }, "spec[].a"],
  ["opens up", fields({ a: fields({ b: {} }) }), OPEN, undefined],
  ["closes", OPEN, fields({}), "spec.*"],
  ["declares a field that was free", OPEN, { ...OPEN, ...fields({ a: {} }) }, "spec.a.*"],
  ["narrows a map", { additionalProperties: fields({ a: {} }) }, { additionalProperties: fields({}) }, "spec.*.a"],
])("a schema that %s", ([, old, next, field]) => {
  expect(droppedField(root(old), root(next))).toBe(field);
  expect(droppedField(root(old), root(old))).toBeUndefined();
});
