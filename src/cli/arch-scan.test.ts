import { expect, test } from "vitest";
import { formatPlatform } from "../registry/platform.ts";
import { targetPlatform } from "./arch-scan.ts";

test.for([
  ["linux/arm64", "linux/arm64"],
  ["Linux/aarch64", "linux/arm64"],
  ["linux/arm64/v8", "linux/arm64"],
  ["linux/arm", "linux/arm/v7"],
])("--platform %s is %s", ([text = "", expected]) => {
  expect(formatPlatform(targetPlatform([text]))).toBe(expected);
});

test.for<[string[], string]>([
  [[], "say which platform"],
  [[""], "is not OS/ARCHITECTURE"],
  [["linux/arm46"], "unknown architecture"],
  [["linux/arm64/v7"], "variant"],
  [["darwin/arm64"], "only Linux"],
  [["linux/arm64,linux/amd64"], "one platform"],
  [["linux/arm64", "linux/amd64"], "one platform"],
])("--platform %j is refused", ([values, message]) => {
  expect(() => targetPlatform(values)).toThrow(message);
});
