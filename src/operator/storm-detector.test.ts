import { expect, it } from "vitest";
import { crashing, NOW, pod, policy, type State, waiting } from "../../test/support/objects.ts";
import { containersOf } from "../workloads/containers.ts";
import { StormDetector, STORM_WINDOW_MS } from "./storm-detector.ts";

const POLICY = policy({ limits: { stormThreshold: 2 } });
const failing = (state: State, age = 120, by = POLICY) => [
  { policy: by, symptom: { kind: "ContainerFailing" as const, instances: containersOf(pod({ app: state }, { age })) } },
];
const FRESH = failing(crashing(1));

/** What is seen of a workload, or milliseconds that pass. */
type Happening = [string, typeof FRESH] | number;
const a: Happening = ["a", FRESH];
const b: Happening = ["b", FRESH];
const aRecovers: Happening = ["a", []];

it.each<[string, Happening[], boolean]>([
  ["two workloads begin to fail", [a, b], true],
  ["one is seen twice", [a, a], false],
  ["one has been repaired since", [a, aRecovers, b], true],
  ["both still fail after the window", [a, b, STORM_WINDOW_MS, a, b], false],
  ["one fails anew after the window", [a, aRecovers, STORM_WINDOW_MS, a, b], true],
  ["one has restarted for hours", [a, ["b", failing(crashing(50))]], false],
  ["one has been unable to pull for an hour", [a, ["b", failing(waiting("ImagePullBackOff"), 3600)]], false],
  ["one is only starting", [a, ["b", failing(waiting("ContainerCreating"))]], false],
  ["one is another policy's", [a, ["b", failing(crashing(1), 120, policy({}, "other"))]], false],
])("when %s", (_, happenings, isStorm) => {
  let now = NOW;
  const storms = new StormDetector(() => now);
  for (const happening of happenings) {
    if (typeof happening === "number") now += happening;
    else storms.note(...happening, []);
  }
  expect(storms.isStorm(POLICY)).toBe(isStorm);
  expect(storms.isStorm(policy({ limits: { stormThreshold: 0 } }))).toBe(false);
});

it("counts a cause as shared from its second workload, until a repaired one has left the window", () => {
  let now = NOW;
  const storms = new StormDetector(() => now);
  storms.note("a", FRESH, ["image"]);
  expect(storms.isShared("image")).toBe(false);
  storms.note("b", FRESH, ["image"]);
  storms.note("a", [], []);
  expect(storms.isShared("image")).toBe(true);
  now += STORM_WINDOW_MS;
  expect([storms.isStorm(POLICY), storms.isShared("image")]).toEqual([false, false]);
});
