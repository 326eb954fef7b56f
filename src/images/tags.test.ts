import { expect, it } from "vitest";
import { type AllowedDrift, newerTags, parseTag, sameVersionTags, type Tag } from "./tags.ts";

const ARM64 = [{ os: "linux", architecture: "arm64" }];
const tags = (list: string): Tag[] => list.split(" ").map(parseTag);
const texts = (list: Tag[]): string => list.map(({ text }) => text).join(" ");

it.each([
  [
    "1.2",
    "1.2-fix2 1.2-armhf aarch64-1.2 1.2-linux-arm64 1.2-multiarch 1.2-rc1 1.2-alpine",
    "1.2-multiarch 1.2-linux-arm64 aarch64-1.2 1.2-fix2",
  ],
  ["amd64-1.2-alpine", "1.2 1.2-alpine 1.2-arm64-alpine", "1.2-alpine 1.2-arm64-alpine"],
  ["1.2-debian-11-r5", "1.2-debian-11-r4 1.2-debian-11 1.2-debian-11-r6 1.2-debian-11-fix9", "1.2-debian-11-r6"],
  ["1.2", "1.2-r1 1.2-r2 1.2-r3 1.2-r10", "1.2-r10 1.2-r3 1.2-r2"],
  ["1.2.386", "1.2 1.2-arm64 1.2.386-arm64", "1.2.386-arm64"],
  ["latest", "latest-arm64 arm64", ""],
  ["amd64", "arm64", ""],
  ["1.0-rc1", "1.0-rc1-arm64", ""],
])("the same version as %s, among %s", (current, list, expected) => {
  expect(texts(sameVersionTags(parseTag(current), tags(list), ARM64))).toBe(expected);
});

it.each<[string, AllowedDrift, string, string]>([
  ["v1.2.3", "Patch", "v1.2.10 v1.2.4 1.2.5 v1.2 v1.3.0 v1.2.2 v1.2.6-rc1 v1.2.4-arm64", "v1.2.4 v1.2.4-arm64 v1.2.10"],
  ["1.2.3-alpine", "Patch", "1.2.4 1.2.4-alpine 1.2.4-alpine3.19", "1.2.4-alpine"],
  ["1.2.3", "Minor", "2.0.0 1.3.0 1.2.4", "1.2.4 1.3.0"],
  ["1.2.3.4", "Patch", "1.2.3.5 1.2.4", "1.2.3.5"],
  ["1.2", "Patch", "1.3 1.2.1", ""],
  ["14", "Minor", "15", ""],
  ["0.5.0", "Minor", "0.5.1 0.6.0", "0.5.1"],
  ["0.0.3", "Patch", "0.0.4", ""],
  ["2024.1.15", "Minor", "2024.1.16 2024.2.1", ""],
  ["22.04", "Minor", "22.10", ""],
  ["1.2.3", "Patch", "1.2.20240101", ""],
])("newer than %s within %s, among %s", (current, drift, list, expected) => {
  expect(texts(newerTags(parseTag(current), tags(list), ARM64, drift))).toBe(expected);
});
