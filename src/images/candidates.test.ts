import { expect, it } from "vitest";
import { siblingNames } from "./candidates.ts";

const ARM64 = [{ os: "linux", architecture: "arm64" }];

it.each([
  ["mesh/proxy-alpine", "mesh/proxy"],
  ["example.com:5000/a/b/app-amd64", "example.com:5000/a/b/app"],
  ["team/amd64-app", "team/aarch64-app"],
  ["db", "db-arm64"],
])("%s has the sibling %s", (name, sibling) => {
  expect(siblingNames(name, ARM64)).toContain(sibling);
});

it.each([
  ["team/logs-canary", "team/logs"],
  ["team/ubuntu-exporter", "team/exporter"],
  ["amd64/db", "arm64v8/db"],
  ["team-alpine/app", "team/app"],
])("%s is no sibling of %s", (name, stranger) => {
  expect(siblingNames(name, ARM64)).not.toContain(stranger);
});
