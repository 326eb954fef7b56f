import { expect, it } from "vitest";
import { SEEDED } from "../../../../test/support/objects.ts";
import { withSet } from "./move.ts";
import { parseValues, readValues, writeValues } from "./yaml.ts";

import fc from "fast-check";

const read = (text: string) => readValues(text, "the test");

it.each([
  ["yes", true],
  ["off", false],
  ["~", null],
  ["0755", 493n],
  ["0o17", 15n],
  ["-0x1F", -31n],
  ["1_000", 1000n],
  ["1e3", 1000n],
  ["1.5", 1.5],
  ["9007199254740993", 9007199254740993n],
  ["1:30", "1:30"],
  ["2024-01-01", "2024-01-01"],
  ["e3", "e3"],
  [".", "."],
  ['"yes"', "yes"],
  ['"0o17"', "0o17"],
])("reads %s as Helm does, and writes it back", (text, value) => {
  const values = read(`a: ${text}`);
  expect(values.get("a")).toBe(value);
  expect(read(writeValues(values))).toEqual(values);
});

it("writes plain maps, and quotes what Helm would take for something else", () => {
  const text = 'a:\n  b: "on"\n  c: "0X1F"\n';
  expect(writeValues(read(text), ["why"])).toBe(`# why\n${text}`);
});

it("resolves merge keys, and lets the last duplicate win", () => {
  expect(read("a: &x {b: 1}\nc: {<<: *x, d: 1, d: 2}")).toEqual(read("{a: {b: 1}, c: {b: 1, d: 2}}"));
});

it.each(["a: [", "- a", "text", "a: 1\n---\nb: 2", "a: .inf", "a: {{ b }}", "a: !!binary YQ==", "a: &x [*x]"])(
  "does not take %j",
  (text) => expect(parseValues(text)).toBeUndefined(),
);

it("keeps any text, as a key and as a value", () => {
  const text = fc.oneof(fc.string(), fc.constantFrom("__proto__", "on", "010", "1e3", "null", "a\nb\n", " a\n", ""));
  fc.assert(
    fc.property(text, text, (key, value) => {
      fc.pre(key !== "<<");
      const values = new Map([[key, value]]);
      expect(read(writeValues(values, ["a comment"]))).toEqual(values);
    }),
    SEEDED,
  );
});

it.each([
  ["", { "a.b": 3, c: "3", d: "TRUE", e: "null" }, '{a: {b: 3}, c: "3", d: true, e: null}'],
  ["", { "a.example\\.com/b": "x,y\\,z" }, '{a: {example.com/b: "x,y,z"}}'],
  ["a: [p, q]", { "a[1]": "r", "a[3]": "s" }, "a: [p, r, null, s]"],
  ["a: [{b: 1}]", { "a[0].c": "d" }, "a: [{b: 1, c: d}]"],
  ["", { a: "{b}" }, "a: [b]"],
  ["", { "__proto__.polluted": "x" }, "__proto__: {polluted: x}"],
])("lays over %j the set %j", (base, set, expected) => {
  expect(withSet(read(base), set)).toEqual(read(expected));
  expect({}).not.toHaveProperty("polluted");
});

it.each<Record<string, string | number>>([
  { "a..b": "x" },
  { "a.b": "x" },
  { "a[0]": "x" },
  { b: 1_000_000 },
  { b: "{x,y}" },
])("refuses the set %j", (set) => expect(() => withSet(read("a: text"), set)).toThrow("of spec.set"));
