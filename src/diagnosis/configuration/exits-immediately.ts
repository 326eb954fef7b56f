import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { restartsAfter } from "../../workloads/containers.ts";
import { lastRun } from "../container-status.ts";
import { type Ending, isFailure } from "../log/ending.ts";
import { containerInWorkload, theContainer } from "../names.ts";
import { likely } from "../sign.ts";

/** A longer run may have been ended from outside, by a signal that the program answers with 0. */
const BRIEF_MS = 10_000;

/** A container that finishes its work where Kubernetes expects it to stay. */
export function exitsImmediately(evidence: ContainerEvidence, { last }: Ending): Diagnosis | undefined {
  const run = lastRun(evidence);
  const mustStay = restartsAfter({ spec: evidence.container, role: evidence.role, pod: evidence.pod }, 0);
  if (evidence.logOnly || run?.exitCode !== 0 || !mustStay) return undefined;
  const wasBrief = Date.parse(run.finishedAt ?? "") - Date.parse(run.startedAt ?? "") <= BRIEF_MS;
  return {
    ...likely(
      "ExitsImmediately",
      `${theContainer(evidence)} finishes with code 0, and is restarted because it is meant to keep running`,
      `Give ${containerInWorkload(evidence)} a command that stays in the foreground: no daemon mode, no trailing &, no shell without input. If it is meant to finish, run it as a Job or an init container.`,
    ),
    confidence: wasBrief && !last.some(isFailure) ? "Confirmed" : "Likely",
    evidence: ["the kubelet reports exit code 0"],
  };
}
