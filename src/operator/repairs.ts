import { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import { isStatus, messageOf } from "../kube/errors.ts";
import { resourceOf } from "../kube/paths.ts";
import type { KubeObject, Labels, ObjectRef } from "../model/objects.ts";
import { type AdvanceTools, advance, failed } from "../repair/advance.ts";
import { recordNextSteps } from "../repair/begin.ts";
import type { Hold } from "../repair/gates.ts";
import { finished, reverting, WAITING_FOR_RUN } from "../repair/phases.ts";
import { continued, isApplied } from "../plan/plans.ts";
import {
  type Attempt,
  activeAttempt,
  expiredAttempts,
  expiredProposals,
  isActive,
  isEmpty,
  type RepairRecord,
  withAttempt,
  without,
  withProposal,
} from "../repair/record.ts";
import type { Stored } from "../repair/record-store.ts";
import { granted, openWishes, wishIn } from "../repair/wishes.ts";
import { REMEDIATIONS, remediationRef, showAttempt } from "../findings/remediations.ts";
import type { Reporter } from "../findings/reporter.ts";
import type { Workload } from "../workloads/workload.ts";
import type { Assessment } from "../analysis/analyze.ts";
import { NO_RIGHT_TO_RECORD } from "../repair/gates.ts";
import { modeOf, optsOut, type Policy, policiesFor } from "../policy/policies.ts";

export interface RepairsOptions extends AdvanceTools {
  reporter: Reporter;
  policies: ReadonlyMap<string, Policy>;
  dryRun: boolean;
  log: Logger;
  slotFreed(policy: string): void;
  lookAgain(target: ObjectRef): void;
}

const JUST_FINISHED_MS = 60_000;

/** A target and its namespace, where they still exist. */
export interface Site {
  workload?: Workload;
  namespace?: KubeObject;
}

/** Drives attempts for as long as their policy allows, and stores every step before the next. */
export class Repairs {
  /** What each Remediation was last made to say. */
  private readonly shown = new LRUCache<string, string>({ max: 5000 });
  private mayRecord = true;

  constructor(private readonly options: RepairsOptions) {}

  /**
   * DryRun and `suspend` mean no writes at all, even in mid-repair, and the policy that has precedence now decides.
   * Where none is left, the repair is seen through.
   */
  pauseOf(attempt: Attempt, namespace: KubeObject | undefined): Hold | undefined {
    const { dryRun } = this.options;
    const policy = this.policyOver(attempt, namespace);
    const pause = (reason: Hold["reason"], until: string): Hold => ({
      state: "Waiting",
      reason,
      advice: `The repair is paused as it stands, neither verified nor taken back, until ${until}.`,
    });
    if (policy?.spec.suspend) return pause("Suspended", "spec.suspend is false");
    const isDryRun = policy ? modeOf(policy, attempt.plan.remedy, dryRun) === "DryRun" : dryRun;
    if (isDryRun) return pause("DryRun", "the mode is no longer DryRun");
    return this.mayRecord ? undefined : NO_RIGHT_TO_RECORD;
  }

  /** True if the error is the first sign that records can no longer be written, which pauses every attempt. */
  async noticeLostRight(error: unknown): Promise<boolean> {
    if (!this.mayRecord || !isStatus(error, 403) || (await this.askToRecord())) return false;
    this.mayRecord = false;
    this.options.log.warn(NO_RIGHT_TO_RECORD.advice);
    return true;
  }

  async recheckLostRight(record: RepairRecord): Promise<void> {
    if (!this.mayRecord && !isEmpty(record)) this.mayRecord = await this.askToRecord();
  }

  /** A paused attempt cannot be closed, since that is a write. Once others have overtaken it, it is seen as closed. */
  asSeen(record: RepairRecord, { workload, namespace }: Required<Site>): RepairRecord {
    const attempt = activeAttempt(record);
    if (!attempt || !this.pauseOf(attempt, namespace)) return record;
    return isApplied(workload.object, attempt.plan)
      ? record
      : withAttempt(record, finished(attempt, "Superseded", undefined, attempt.startedAt));
  }

  /** Takes the active attempt as far as it can go now. */
  async carryOn(start: Stored, { workload, namespace }: Site): Promise<Stored> {
    const isOptedOut = optsOut(workload?.object) || optsOut(namespace);
    let stored = start;
    for (
      let attempt = activeAttempt(stored.record);
      attempt && !this.pauseOf(attempt, namespace);
      attempt = activeAttempt(stored.record)
    ) {
      const next =
        this.interruption(attempt, namespace, isOptedOut) ?? (await advance(this.options, attempt, stored.record));
      if (next === attempt) break;
      stored = await this.store(stored, attempt, next);
    }
    return stored;
  }

  /** A stepwise repair has uncovered the next failure. It goes on if its remedy has a plan for that, and ends if not. */
  async follow(
    stored: Stored,
    attempt: Attempt,
    { workload, policy }: { workload: Workload; policy: Policy },
    { diagnosis, plan, hold }: Assessment,
  ): Promise<void> {
    const isSameRemedy = plan?.remedy === attempt.plan.remedy;
    if (isSameRemedy && modeOf(policy, plan.remedy, false) !== "Auto" && continued(attempt.plan, plan)) {
      const done = finished(attempt, "Succeeded", "the next step needs an approval of its own", this.options.now());
      await this.store(stored, attempt, { ...done, madeProgress: true });
      return;
    }
    const result = isSameRemedy ? await recordNextSteps(this.options, stored, { attempt, workload, next: plan }) : hold;
    if (result && "record" in result) return;
    const message = `it stopped at another obstacle (${result?.reason ?? diagnosis.cause})`;
    await this.store(stored, attempt, failed(attempt, message, [], this.options.now()));
  }

  /** Brings the Remediations up to date, and grants the first wish that a person has put on one. */
  async show(stored: Stored, { workload, namespace }: Required<Site>): Promise<Stored> {
    const { record } = stored;
    for (const attempt of [...record.attempts, ...(record.proposals ?? [])]) {
      if (attempt.target.uid !== workload.ref.uid || this.pauseOf(attempt, namespace)) continue;
      const wish = wishIn(await this.showOne(attempt), attempt);
      const next = wish ? granted(wish, attempt, { record, workload, now: this.options.now() }) : attempt;
      if (next !== attempt) return this.store(stored, attempt, next);
    }
    return stored;
  }

  async prune(stored: Stored, { workload, namespace }: Site, inUse: string[]): Promise<void> {
    const { kube, records, now } = this.options;
    const { record } = stored;
    const uid = workload?.ref.uid;
    const expired = [...expiredAttempts(record, uid, inUse, now()), ...expiredProposals(record, uid, now())].filter(
      (attempt) => !this.pauseOf(attempt, namespace),
    );
    if (expired.length === 0) return;
    for (const attempt of expired) {
      await kube.delete(remediationRef(attempt)).catch((error: unknown) => {
        if (!isStatus(error, 403)) throw error;
      });
    }
    await records.write(stored, without(record, expired));
  }

  /** Without an answer, the write itself decides. */
  private askToRecord(): Promise<boolean> {
    const { kube, records } = this.options;
    return kube
      .canI({ verb: "update", group: "", resource: "secrets", namespace: records.namespace })
      .catch(() => true);
  }

  private async store(stored: Stored, attempt: Attempt, next: Attempt): Promise<Stored> {
    const { record } = stored;
    const changed = record.proposals?.includes(attempt) ? withProposal(record, next) : withAttempt(record, next);
    const result = await this.options.records.write(stored, changed);
    if (next.phase !== attempt.phase) this.options.reporter.phaseEntered(next);
    const waitsNow = next.message === WAITING_FOR_RUN && attempt.message !== WAITING_FOR_RUN;
    if (isActive(attempt) && (!isActive(next) || waitsNow)) this.options.slotFreed(next.policy);
    return result;
  }

  private policyOver(attempt: Attempt, namespace: KubeObject | undefined): Policy | undefined {
    const { policies } = this.options;
    const claimants = namespace
      ? policiesFor(policies.values(), { metadata: { labels: attempt.podLabels } }, namespace)
      : [];
    return claimants[0] ?? policies.get(attempt.policy);
  }

  private interruption(attempt: Attempt, namespace: KubeObject | undefined, isOptedOut: boolean): Attempt | undefined {
    const now = this.options.now();
    const lostItsWarrant = isOptedOut || !this.options.policies.has(attempt.policy);
    // It is not known how much of the plan was written, so it is taken back.
    if (attempt.phase === "Applying" && lostItsWarrant) {
      return reverting(attempt, "Superseded", "its policy was deleted, or the workload opted out", now);
    }
    const policy = attempt.phase === "Applying" && !attempt.approved && this.policyOver(attempt, namespace);
    if (policy && modeOf(policy, attempt.plan.remedy, false) === "Approve") {
      return reverting(attempt, "Superseded", "the mode became Approve, and nobody has approved it", now);
    }
    if (attempt.phase === "Verifying" && isOptedOut) {
      return finished(attempt, "Superseded", "the workload opted out, so the change stays unverified", now);
    }
    return undefined;
  }

  /** Returns its annotations. The view is for people only, so its failure never stops a repair. */
  private async showOne(attempt: Attempt): Promise<Labels | undefined> {
    const { kube, log, now } = this.options;
    const key = `${attempt.target.namespace}/${attempt.name}`;
    const content = `${attempt.phase} ${attempt.planHash} ${attempt.message}`;
    const isShown = this.shown.get(key) === content;
    if (isShown && !isActive(attempt) && openWishes(attempt).length === 0) return undefined;
    // A person may delete one that is over, unless it is their only way to lift a ban.
    const isNews = !isShown && now() - (attempt.finishedAt ?? 0) < JUST_FINISHED_MS;
    try {
      const annotations = await showAttempt(
        kube,
        attempt,
        attempt.finishedAt === undefined || attempt.bans.length > 0 || isNews,
      );
      this.shown.set(key, content);
      return annotations;
    } catch (error) {
      log.warn({ remediation: key, error: messageOf(error) }, "could not write a Remediation");
      const request = { verb: "create", ...resourceOf(REMEDIATIONS), namespace: attempt.target.namespace };
      const isDenied = isStatus(error, 403) && !(await kube.canI(request).catch(() => true));
      if (!isDenied) this.options.lookAgain(attempt.target);
      return undefined;
    }
  }
}
