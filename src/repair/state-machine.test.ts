import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { attempt, NOW } from "../../test/support/objects.ts";
import { finished, reverting, TRANSITIONS, waiting } from "./state-machine.ts";

it("is drawn in the architecture page as it is", () => {
  const page = readFileSync(new URL("../../docs/contributing/architecture.md", import.meta.url), "utf8");
  const edges = Object.entries(TRANSITIONS).flatMap(([from, next]) =>
    Object.entries(next).map(([to, why]) => `    ${from} --> ${to}: ${why}`),
  );
  expect(/```mermaid\n([^`]*)\n```/.exec(page)?.[1]).toBe(["stateDiagram-v2", ...edges].join("\n"));
});

it("refuses a transition that is not drawn", () => {
  expect(() => finished(attempt({ phase: "Applying" }), "Succeeded", undefined, NOW)).toThrow("Applying to Succeeded");
  expect(() => reverting(attempt({ phase: "Rejected" }), "Undone", "", NOW)).toThrow("Rejected to Reverting");
});

it("ends a wait with the phase", () => {
  expect(reverting(waiting(attempt(), "NextRun"), "Reverted", "", NOW).waitingFor).toBeUndefined();
});
