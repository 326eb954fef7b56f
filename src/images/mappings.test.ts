import { assert, expect, it } from "vitest";
import { parseReference } from "../registry/reference.ts";
import { mappedImages } from "./mappings.ts";

const DIGEST = `sha256:${"a".repeat(64)}`;

it.each([
  ["db:1.2", "docker.io/library/db", "team/db", ["team/db:1.2"]],
  ["db:1.2", "db:1.2", "team/db:9", ["team/db:9"]],
  ["db:1.2", "db:1.3", "team/db", []],
  ["db", "db:latest", "team/db:9", ["team/db:9"]],
  ["db-tools:1.2", "db", "team/db", []],
  ["db:1.2", "db:1.*", "team/db", ["team/db:1.2"]],
  ["team/db:1.2", "docker.io/team/*", "example.com/ports/*", ["example.com/ports/db:1.2"]],
  [`team/db:1.2@${DIGEST}`, "team/*", "ports/*", ["ports/db:1.2"]],
  [`team/db@${DIGEST}`, "team/db", "ports/db", [`ports/db@${DIGEST}`]],
])("%s with the mapping from %s to %s", (text, from, to, expected) => {
  const image = parseReference(text);
  assert(image);
  expect(mappedImages(image, [{ from, to }])).toEqual(expected);
});
