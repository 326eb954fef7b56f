import type { KubeReader } from "../kube/access.ts";
import { unfinishedBusiness } from "../repair/durability.ts";
import type { Hold } from "../repair/gates.ts";
import { changesPutBack } from "../plan/plans.ts";
import { type Attempt, DAY_MS, isActive, lastAttemptOn, openProposal, type RepairRecord } from "../repair/record.ts";
import { type Entry, isOpen } from "../findings/board.ts";
import {
  activeFinding,
  type Draft,
  openFinding,
  repairedFinding,
  revertedFinding,
  type Subject,
  uncheckedOf,
  whereabouts,
} from "../findings/findings.ts";
import type { Decision } from "./decide.ts";
import type { Failure, Scene } from "./failures.ts";

/** Just after a revert, the restored pods have not had time to fail again. */
export const REVERT_LINGERS_MS = 15_000;

export interface SheetInput {
  kube: KubeReader;
  scene: Scene;
  failures: Failure[];
  decisions: Decision[];
  previousCorrelation: (container: string) => Entry["correlation"];
  pauseOf: (attempt: Attempt) => Hold | undefined;
}

function ofDecision(
  subject: Subject,
  decision: Decision,
  last: Attempt | undefined,
  record: RepairRecord,
): Draft | undefined {
  if (decision.kind === "hold" || decision.kind === "wouldFix") {
    const { diagnosis, plan, source, gaps, missingRights } = decision.answer.assessment;
    const hold = decision.kind === "hold" ? decision.hold : undefined;
    const proposal = hold?.reason === "Rejected" ? record.proposals?.at(-1) : openProposal(record);
    return {
      ...openFinding(subject, { diagnosis, plan, source, hold, last, proposal, missingRights }),
      unchecked: uncheckedOf(gaps),
    };
  }
  // Until there is something new to say, what was said stands.
  const { previous } = decision;
  return previous && isOpen(previous) && previous.state !== "Fixing"
    ? { ...previous, ...whereabouts(subject) }
    : undefined;
}

async function entryOf(input: SheetInput, container: string): Promise<Entry<Draft> | undefined> {
  const { workload, record, now } = input.scene;
  const failure = input.failures.find((candidate) => candidate.container === container);
  const subject = { workload, container, failingPods: failure?.instances.map(({ pod }) => pod) ?? [] };
  const last = lastAttemptOn(record, workload.ref, container);
  const part = last?.repaired.find((candidate) => candidate.container === container);
  if (last && part && isActive(last))
    return { policy: last.policy, finding: activeFinding(subject, last, part, input.pauseOf(last)) };

  const decision = input.decisions.find((candidate) => candidate.failure === failure);
  const open = decision && ofDecision(subject, decision, last, record);
  if (open) {
    const correlation =
      "answer" in decision ? decision.answer.assessment.correlation : input.previousCorrelation(container);
    return { policy: decision.failure.policy.name, finding: open, correlation };
  }

  if (!last || !part) return undefined;
  const age = now - (last.finishedAt ?? 0);
  if (last.phase === "Reverted" && age < REVERT_LINGERS_MS)
    return { policy: last.policy, finding: revertedFinding(subject, last, part) };
  if (last.phase !== "Succeeded" || last.madeProgress || changesPutBack(workload.object, last.plan).length > 0)
    return undefined;
  const unfinished = await unfinishedBusiness(input.kube, workload, last);
  return unfinished || age < DAY_MS
    ? {
        policy: last.policy,
        finding: repairedFinding(subject, last, part, { unfinished, leftBehind: input.scene.pods }),
      }
    : undefined;
}

/** One finding for each container that fails or was repaired. */
export async function entriesOf(input: SheetInput): Promise<Entry<Draft>[]> {
  const repaired = input.scene.record.attempts.flatMap((attempt) => attempt.repaired);
  const containers = new Set([...input.failures, ...repaired].map(({ container }) => container));
  const entries = await Promise.all([...containers].toSorted().map((container) => entryOf(input, container)));
  const hasPolicy = ({ policy }: Entry<Draft>): boolean => input.scene.policies.some(({ name }) => name === policy);
  return entries.filter((entry) => entry !== undefined).filter(hasPolicy);
}
