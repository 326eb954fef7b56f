import fc from "fast-check";
import { expect, it } from "vitest";
import { SEEDED } from "../../test/support/objects.ts";
import { decodePage } from "./decode.ts";
import { splitList } from "./list-items.ts";

const PODS = { apiVersion: "v1", kind: "Pod" };
const awkward = fc.constantFrom('"items":[', '\\"', "\\", "}]", "[{", "é→", "items");
const key = fc.oneof(awkward, fc.string());
const map = fc.dictionary(key, fc.oneof(awkward, fc.jsonValue(), fc.record({ items: fc.array(fc.record({ key })) })));
const decoded = (text: string) => {
  const { items, ...page } = decodePage(Buffer.from(text), PODS);
  return { ...page, items: [...items] };
};

it("reads any list as JSON.parse does, whatever its order and layout", () => {
  const list = fc.tuple(fc.array(map), map, fc.boolean(), fc.constantFrom(0, 2));
  fc.assert(
    fc.property(list, ([items, other, itemsFirst, indent]) => {
      const metadata = { resourceVersion: "7", continue: "more", other };
      const text = JSON.stringify(itemsFirst ? { items, metadata } : { kind: "items", metadata, items }, null, indent);
      const expected = JSON.parse(text).items.map((item: object) => ({ ...item, ...PODS }));
      expect(decoded(text)).toEqual({ resourceVersion: "7", next: "more", items: expected });
      expect(splitList(Buffer.from(text)).items).toHaveLength(indent === 0 ? items.length : 0);
    }),
    SEEDED,
  );
});

it("takes no part of a list for the whole", () => {
  const text = JSON.stringify({ metadata: { resourceVersion: "7" }, items: [{ a: "]}" }, { b: [{}] }] });
  for (let end = 0; end < text.length; end++) expect(() => decoded(text.slice(0, end))).toThrow("not a JSON object");
});

it("reads a list whose items are null", () => {
  expect(decoded('{"metadata":{"resourceVersion":"7"},"items":null}').items).toEqual([]);
});
