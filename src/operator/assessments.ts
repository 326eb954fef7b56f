import { isDeepStrictEqual } from "node:util";
import type { Logger } from "pino";
import { type Backoff, backoffMs } from "../kube/backoff.ts";
import { messageOf } from "../kube/errors.ts";
import { WorkQueue } from "../kube/queue.ts";
import { endedRuns } from "../repair/observation.ts";
import { shortHash } from "../plan/plans.ts";
import { hasEnded } from "../workloads/containers.ts";
import type { Assessment, Question } from "../analysis/analyze.ts";
import { mannerOf } from "./failures.ts";

const RECHECK_PLAN_MS = 5 * 60_000;
const RECHECK_REFUSAL: Backoff = { baseMs: 2000, maxMs: 5 * 60_000 };
const RECHECK_UNPROVED: Backoff = { baseMs: 1000, maxMs: 60_000 };
/** A plan older than this is made again before it is carried out. */
const FRESH_FOR_MS = 10_000;

export interface Answer {
  assessment: Assessment;
  isFresh: boolean;
  staleAt: number;
}

interface Slot {
  signature: string;
  /** Present while an answer is owed. */
  question?: Question;
  result?: { assessment: Assessment; at: number; staleAt: number; repeats: number };
}

function signatureOf({ workload, policy, samples, bannedPlans, afterEveryRun }: Question): string {
  const { ref, podSpec, obstacle, fingerprint } = workload;
  const runs = afterEveryRun ? samples.map((sample) => [sample.pod.metadata.uid, endedRuns(sample)]) : [];
  return shortHash(
    [ref.uid, podSpec, obstacle, fingerprint, runs, policy, samples.map(mannerOf).toSorted(), bannedPlans],
    16,
  );
}

function lifetimeOf({ hold }: Assessment, { samples }: Question, repeats: number): number {
  if (!hold) return RECHECK_PLAN_MS;
  // The log of a pod that has ended will not change.
  if (hold.reason === "NoRemedy" && repeats > 1 && samples.every(({ pod }) => hasEnded(pod))) return Infinity;
  return Math.max(
    hold.retryAfterMs ?? 0,
    backoffMs(repeats, hold.reason === "NotProved" ? RECHECK_UNPROVED : RECHECK_REFUSAL),
  );
}

/** A log that differs only in its times and ids is no news, and must not cause a write. */
function isSameButForNumbers(a: Assessment, b: Assessment): boolean {
  // A log comes and goes with its container, but any other gap that opens or closes is news.
  const lacks = ({ gaps }: Assessment): string[] => gaps.map(({ what }) => what).filter((what) => what !== "the log");
  const shape = (each: Assessment): string =>
    [each.diagnosis.cause, each.diagnosis.confidence, each.diagnosis.summary, each.hold?.reason, ...lacks(each)]
      .join()
      .replace(/\b[\da-f]{6,}\b|\d+/gi, "0");
  const saysTheSame = a.hold !== undefined && isDeepStrictEqual(a.hold, b.hold) && a.hold.reason !== "NotProved";
  return (a.hold?.reason === "NoRemedy" || saysTheSame) && shape(a) === shape(b);
}

/**
 * Assesses in the background and remembers the answers. Reading an image can take minutes, which must not
 * hold up the verification or the revert of any repair.
 */
export class Assessments {
  readonly queue: WorkQueue;
  private readonly slots = new Map<string, Map<string, Slot>>();

  constructor(
    private readonly options: {
      assess(question: Question): Promise<Assessment>;
      onAnswer(target: string): void;
      log: Logger;
      now(): number;
    },
  ) {
    this.queue = new WorkQueue({
      concurrency: 6,
      reconcile: (key) => this.answer(key),
      onError: (key, error) => options.log.warn({ key, error: messageOf(error) }, "could not assess a failure"),
    });
  }

  /** The last answer to this very question, if there is one. A new one is sought when it is due. */
  ask(target: string, container: string, question: Question): Answer | undefined {
    const ofTarget = this.slots.get(target) ?? new Map<string, Slot>();
    const signature = signatureOf(question);
    const known = ofTarget.get(container);
    const slot = known?.signature === signature ? known : { signature };
    this.slots.set(target, ofTarget.set(container, slot));
    const now = this.options.now();
    const { result } = slot;
    if (!result || result.staleAt <= now) {
      if (!slot.question) this.queue.add(`${target} ${container}`);
      slot.question = question;
    }
    return (
      result && {
        assessment: result.assessment,
        isFresh: now - result.at < FRESH_FOR_MS,
        staleAt: slot.question ? Infinity : result.staleAt,
      }
    );
  }

  expire(target: string, container: string): void {
    const result = this.slots.get(target)?.get(container)?.result;
    if (result) result.staleAt = 0;
  }

  keepOnly(target: string, containers: string[]): void {
    const ofTarget = this.slots.get(target);
    for (const container of ofTarget?.keys() ?? []) if (!containers.includes(container)) ofTarget?.delete(container);
    if (ofTarget?.size === 0) this.slots.delete(target);
  }

  private async answer(key: string): Promise<void> {
    const [target = "", container = ""] = key.split(" ");
    const slot = this.slots.get(target)?.get(container);
    if (!slot?.question) return;
    const { question } = slot;
    const latest = await this.options.assess(question);
    const previous = slot.result;
    const assessment = previous && isSameButForNumbers(previous.assessment, latest) ? previous.assessment : latest;
    const repeats = previous?.assessment.hold?.reason === assessment.hold?.reason ? (previous?.repeats ?? 0) + 1 : 1;
    const at = this.options.now();
    slot.question = undefined;
    slot.result = { assessment, at, staleAt: at + lifetimeOf(assessment, question, repeats), repeats };
    this.options.onAnswer(target);
  }
}
