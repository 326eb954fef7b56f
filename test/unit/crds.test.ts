import { readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { RESOURCES, schemaOf } from "../../scripts/generated-crds.ts";
import { fieldsOf } from "../../scripts/generated-reference.ts";
import { generatedFiles } from "../../scripts/generated.ts";

const root = new URL("../../", import.meta.url);

describe("the generated files", () => {
  it("are all that crds/ holds", () => {
    const present = readdirSync(new URL("crds", root)).map((name) => `crds/${name}`);
    expect([...generatedFiles().keys()]).toEqual(expect.arrayContaining(present));
  });
});

describe.each(RESOURCES)("the schema of $kind", (resource) => {
  const schema = schemaOf(resource);
  const fields = fieldsOf(schema, "").filter(({ path }) => /^\.(spec|status)/.test(path));

  it("is structural", () => {
    expect(JSON.stringify(schema)).not.toMatch(/"(anyOf|oneOf|allOf|\$ref)":|"additionalProperties":false/);
    expect(fields.filter((field) => !field.schema.type)).toEqual([]);
  });

  it("describes every field", () => {
    expect(fields.filter((field) => !field.schema.description?.endsWith(".")).map(({ path }) => path)).toEqual([]);
  });

  it("has no enum in its status", () => {
    expect(JSON.stringify(schema.properties?.status)).not.toContain('"enum"');
  });

  it("has a field behind each printer column", () => {
    const shown = resource.columns.map(({ jsonPath }) => jsonPath.replace(/\[.*\]/, "[]"));
    expect([".metadata.creationTimestamp", ...fields.map(({ path }) => path)]).toEqual(expect.arrayContaining(shown));
  });
});
