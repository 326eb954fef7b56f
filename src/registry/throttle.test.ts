import { expect, it } from "vitest";
import { boundedRetryAfterMs } from "../net/http.ts";
import { Throttle } from "./fetcher.ts";

it.each([
  ["30", 30_000],
  ["Thu, 01 Jan 1970 00:02:00 GMT", 120_000],
  ["0", 1_000],
  ["999999999", 3_600_000],
  ["soon", 10_000],
  [undefined, 10_000],
])("waits, for Retry-After: %s, %i ms", (header, expected) => {
  expect(boundedRetryAfterMs(header, 0)).toBe(expected);
});

it("pauses one account only, and not for ever", () => {
  let now = 0;
  const throttle = new Throttle(() => now);
  throttle.noteQuota("hub", "ann", { "ratelimit-limit": "100;w=21600", "ratelimit-remaining": "3;w=21600" });
  throttle.noteQuota("hub", "ann", {});
  expect(() => throttle.requireQuota("hub", "ann")).toThrow("only 3 more of 100 pulls");
  expect(() => throttle.requireQuota("hub", "bob")).not.toThrow();
  now = 601_000;
  expect(() => throttle.requireQuota("hub", "ann")).not.toThrow();
});
