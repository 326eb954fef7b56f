import type { Source } from "../gitops/source.ts";
import { type Attempt, RECORD_VERSION, type RepairRecord } from "./record.ts";

type AttemptV1 = Omit<Attempt, "delivery"> & { shares?: string };
export type RecordV1 = Omit<RepairRecord, "version" | "attempts" | "proposals"> & {
  version: 1;
  attempts: AttemptV1[];
  proposals?: AttemptV1[];
};

// Version 1 kept some of its state in these sentences.
const WAITING_FOR_RUN = "waiting for the next run";
const UNDO_REFUSALS = [
  "no step of this repair can be undone",
  "it cannot be undone, because its fields have been changed since",
];
const ESCALATED = /^(.*) \(now at [^()]*\)$/s;

function withBaseAction<T extends { action: string }>(holder: T): T {
  const baseAction = ESCALATED.exec(holder.action)?.[1];
  return baseAction ? { ...holder, baseAction } : holder;
}

function migrateSource({ place, heals, ...source }: Source & { place?: string; heals?: string }): Source {
  return { ...source, location: place, selfHeal: heals };
}

function migrateAttempt({ shares, ...attempt }: AttemptV1): Attempt {
  return {
    ...attempt,
    delivery: "Api",
    plan: withBaseAction(attempt.plan),
    repaired: attempt.repaired.map((part) =>
      withBaseAction({ ...part, key: part.container ?? "", source: part.source && migrateSource(part.source) }),
    ),
    correlationKey: shares,
    waitingFor: attempt.message === WAITING_FOR_RUN ? "NextRun" : undefined,
    undoRefused: UNDO_REFUSALS.includes(attempt.message ?? "") || undefined,
  };
}

/** Undefined for a version that this release does not know. The Secret changes only with the record's next write. */
export function migrate(record: RepairRecord | RecordV1): RepairRecord | undefined {
  if (record.version !== 1) return record.version === RECORD_VERSION ? record : undefined;
  const [attempts, proposals] = [record.attempts.map(migrateAttempt), record.proposals?.map(migrateAttempt)];
  return { ...record, version: RECORD_VERSION, attempts, proposals };
}
