import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { controller, imagePath, OLD_IMAGE, SEEDED } from "../../test/support/objects.ts";
import type { Json } from "../model/objects.ts";
import type { FieldPath } from "../model/plan.ts";
import { type FieldWrite, fieldEquals, patchFor, readField } from "./fields.ts";

type Tree = Record<string, unknown>;

/** Applies the patch as strictly as RFC 6902 does: every parent must exist, and so must what is removed. */
function patched(object: unknown, writes: FieldWrite[]): unknown {
  const result = structuredClone(object);
  for (const operation of patchFor(object, writes)) {
    const keys = operation.path.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const last = keys.pop() ?? "";
    const parent = keys.slice(1).reduce((node, key) => node[key] as Tree, result as Tree);
    if (operation.op !== "add" && !Object.hasOwn(parent, last)) throw new Error(`nothing at ${operation.path}`);
    if (operation.op === "remove") delete parent[last];
    else parent[last] = structuredClone(operation.value);
  }
  return result;
}

const web = controller("Deployment", "web", {}, [
  { name: "proxy", image: "proxy:1" },
  { name: "app", image: OLD_IMAGE },
]);
const POD_SPEC = ["spec", "template", "spec"];

describe("readField", () => {
  it.each<[string, unknown, FieldPath, Json | undefined]>([
    ["a list's item by its name", web, imagePath(), OLD_IMAGE],
    ["nothing in an item that is not there", web, imagePath("gone"), undefined],
    ["null as absent", { a: null }, ["a"], undefined],
    ["false as present", { a: false }, ["a"], false],
    ["no inherited property", {}, ["constructor"], undefined],
    ["nothing below a scalar", { a: "text" }, ["a", "length"], undefined],
  ])("reads %s", (_, object, path, value) => expect(readField(object, path)).toEqual(value));
});

describe("holds", () => {
  it("compares by value, and takes a side that is left out for an absent field", () => {
    const change = { path: ["a"], to: { x: 1, y: 2 } };
    expect([fieldEquals({}, change, "from"), fieldEquals({}, change, "to")]).toEqual([true, false]);
    const changed = { a: { y: 2, x: 1 } };
    expect([fieldEquals(changed, change, "from"), fieldEquals(changed, change, "to")]).toEqual([false, true]);
  });
});

describe("patchFor", () => {
  it("touches only the named container", () => {
    expect(patchFor(web, [{ path: imagePath(), value: "new" }])).toEqual([
      { op: "add", path: "/spec/template/spec/containers/1/image", value: "new" },
    ]);
  });

  it("never makes up a container", () => {
    expect(() => patchFor(web, [{ path: imagePath("gone"), value: "new" }])).toThrow("containers[gone].image");
  });

  it("keeps what someone else has put beside a field that it removes", () => {
    const object = { metadata: { annotations: { "a/b": "1", theirs: "2" } } };
    expect(patched(object, [{ path: ["metadata", "annotations", "a/b"] }])).toEqual({
      metadata: { annotations: { theirs: "2" } },
    });
  });

  it("restores the object when a patch is followed by its undo", () => {
    const paths: FieldPath[] = [
      imagePath(),
      imagePath("proxy"),
      [...POD_SPEC, "containers", { name: "app" }, "resources", "limits", "memory"],
      [...POD_SPEC, "affinity", "nodeAffinity", "required"],
      [...POD_SPEC, "affinity", "podAffinity"],
      ["metadata", "annotations", "podmend.dev/repaired"],
      ["metadata", "annotations", "odd~1/key"],
    ];
    const values = fc.oneof(
      fc.string(),
      fc.integer(),
      fc.constant<Json>({ terms: [{ key: "a" }] }),
      fc.constant(undefined),
    );
    const writes = fc.uniqueArray(fc.record({ path: fc.constantFrom(...paths), value: values }), {
      selector: ({ path }) => path,
    });
    fc.assert(
      fc.property(writes, writes, (setUp, changes) => {
        const before = patched(web, setUp);
        const untouched = structuredClone(before);
        const after = patched(before, changes);
        for (const { path, value } of changes) expect(readField(after, path)).toEqual(value);
        const undo = changes.map(({ path }) => ({ path, value: readField(before, path) }));
        expect(patched(after, undo)).toEqual(untouched);
        expect(before).toEqual(untouched);
      }),
      SEEDED,
    );
  });
});
