import { containersFailing } from "./container-failing.ts";
import type { Detector, Problem, Snapshot } from "./problem.ts";
import { releaseFailed } from "./release-failed.ts";

/** Where two give the same key, the later one says more. */
const DETECTORS: Detector[] = [containersFailing, releaseFailed];

export function detect(snapshot: Snapshot): Problem[] {
  const byKey = new Map(DETECTORS.flatMap((detector) => detector(snapshot)).map((problem) => [problem.key, problem]));
  return [...byKey.values()].toSorted((a, b) => a.key.localeCompare(b.key));
}
