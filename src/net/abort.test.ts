import { getEventListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import { expect, it } from "vitest";
import { untilAborted } from "./abort.ts";

it("ends one wait and leaves the work to the others", async () => {
  const [patient, impatient] = [new AbortController(), new AbortController()];
  const work = setImmediate("done");
  const [first, second] = [patient, impatient].map(({ signal }) => untilAborted(work, [undefined, signal]));
  impatient.abort(new Error("too late"));
  await expect(second).rejects.toThrow("too late");
  await expect(untilAborted(work, [impatient.signal])).rejects.toThrow("too late");
  expect(await first).toBe("done");
  expect([patient, impatient].flatMap(({ signal }) => getEventListeners(signal, "abort"))).toEqual([]);
});
