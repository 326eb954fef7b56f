import type { KubeReader } from "../kube/access.ts";
import type { KubeObject } from "../model/objects.ts";
import { WAITING_FOR_RUN } from "../repair/phases.ts";
import { activeAttempt, bannedPlans, isEmpty, openProposal, plansTakenBack } from "../repair/record.ts";
import type { RecordStore, Stored } from "../repair/record-store.ts";
import { type Board, isOpen, type Override } from "../findings/board.ts";
import type { Reporter } from "../findings/reporter.ts";
import { readWorkload } from "../workloads/adapters.ts";
import { hasEnded } from "../workloads/containers.ts";
import type { Workload } from "../workloads/workload.ts";
import type { Assessments } from "./assessments.ts";
import { type Decision, decide } from "./decide.ts";
import { type HelmRetries, releaseFailureOf } from "./failed-release.ts";
import type { FailingPods } from "./failing-pods.ts";
import { type Failure, failuresOf, needsAssessing, recoversAt, type Scene, samplesOf } from "./failures.ts";
import { NO_RIGHT_TO_RECORD } from "../repair/gates.ts";
import type { Onsets } from "./onsets.ts";
import type { Policy } from "../policy/policies.ts";
import type { Repairs } from "./repairs.ts";
import { entriesOf, REVERT_LINGERS_MS } from "./sheet.ts";
import type { Start, Starter } from "./starter.ts";
import { type Followers, targetOfKey } from "./targets.ts";

/** Pod events drive a repair. This catches what none announces, such as the end of `stableFor`. */
const POLL_REPAIR_MS = 2000;
/** Workloads and namespaces are not watched, so this is how soon a change to their annotations shows. */
const POLL_OPEN_MS = 60_000;
const POLL_HISTORY_MS = 10 * 60_000;

export interface ReconcilerParts {
  kube: KubeReader;
  policies: ReadonlyMap<string, Policy>;
  failingPods: FailingPods;
  followers: Followers;
  helmRetries: HelmRetries;
  assessments: Assessments;
  records: RecordStore;
  repairs: Repairs;
  board: Board;
  reporter: Reporter;
  starter: Starter;
  onsets: Onsets;
  retrace(podUid: string): void;
  wake(key: string, afterMs: number): void;
  dryRun: boolean;
  now(): number;
}

interface Survey {
  scene: Scene;
  failures: Failure[];
  overrides: Override[];
  decisions: Decision[];
}

type Result = { againAfterMs?: number };

/** One pass over one workload: move its repair on, judge its failures, begin at most one repair, report. */
export class Reconciler {
  constructor(private readonly parts: ReconcilerParts) {}

  async reconcile(key: string): Promise<Result> {
    try {
      return await this.pass(key);
    } catch (error) {
      if (!(await this.parts.repairs.noticeLostRight(error))) throw error;
      // An API server that is still loading its roles also says no.
      this.parts.wake(key, POLL_REPAIR_MS);
      return { againAfterMs: 0 };
    }
  }

  private async pass(key: string): Promise<Result> {
    const { kube, records, repairs } = this.parts;
    const target = targetOfKey(key);
    const [before, workload, namespace] = await Promise.all([
      records.read(target),
      readWorkload(kube, target),
      kube.get({ apiVersion: "v1", kind: "Namespace", name: target.namespace ?? "" }),
    ]);
    await repairs.recheckLostRight(before.record);
    const isLive = workload !== undefined && namespace !== undefined && !namespace.metadata.deletionTimestamp;
    const advanced = await repairs.carryOn(before, { workload, namespace }).catch((error: unknown) => {
      // The queue's backoff would grow with each step that stumbles, while the repair's time runs out.
      this.parts.wake(key, POLL_REPAIR_MS);
      throw error;
    });
    if (!isLive) return this.clear(key, advanced, namespace);
    const stored = await repairs.show(advanced, { workload, namespace });
    // The attempt may have changed the workload that was read above.
    if (stored !== before) return { againAfterMs: 0 };

    const survey = await this.survey(key, workload, namespace, stored);
    if ((await this.followRepair(survey, stored)) || (await this.beginRepair(key, survey, stored)))
      return { againAfterMs: 0 };
    const inUse = await this.report(key, survey);
    await repairs.prune(stored, { workload, namespace }, inUse);
    return { againAfterMs: this.nextLook(survey) };
  }

  private async survey(key: string, workload: Workload, namespace: KubeObject, stored: Stored): Promise<Survey> {
    const record = this.parts.repairs.asSeen(stored.record, { workload, namespace });
    const { kube, policies, failingPods, assessments, board, dryRun } = this.parts;
    const scene: Scene = {
      workload,
      namespace,
      record,
      pods: failingPods.of(key),
      policies: [...policies.values()],
      now: this.parts.now(),
    };
    const { failures: ofPods, overrides } = failuresOf(scene);
    const release = await releaseFailureOf(kube, scene, ofPods, this.parts.helmRetries.isLooping(workload.ref));
    const failures = release ? [release.failure] : ofPods;
    const active = activeAttempt(record);
    const unattended = failures.filter((failure) => needsAssessing(failure, active));
    assessments.keepOnly(
      key,
      unattended.map(({ container }) => container),
    );
    const decisions = unattended.map((failure) => {
      const answer =
        release?.answer ??
        assessments.ask(key, failure.container, {
          workload,
          namespaceLabels: namespace.metadata.labels ?? {},
          policy: failure.policy.spec,
          samples: samplesOf(failure, workload),
          bannedPlans: bannedPlans(record),
          takenBack: plansTakenBack(record, workload.ref),
          afterEveryRun: active?.plan.stepwise,
        });
      return decide(scene, {
        failure,
        answer,
        previous: board.entry(key, failure.container)?.finding,
        operatorDryRun: dryRun,
        paceOf: (candidate) => this.parts.starter.paceOf(candidate),
      });
    });
    const confirmed = decisions.flatMap((decision) =>
      "answer" in decision && decision.answer.assessment.diagnosis.confidence === "Confirmed"
        ? decision.answer.assessment
        : [],
    );
    this.parts.onsets.note(
      key,
      failures,
      confirmed.flatMap(({ correlation }) => correlation.shares ?? []),
    );
    return { scene, failures, overrides, decisions };
  }

  /** True if the record has changed. */
  private async followRepair({ scene, decisions }: Survey, stored: Stored): Promise<boolean> {
    const { repairs } = this.parts;
    const active = activeAttempt(stored.record);
    if (!active?.plan.stepwise || repairs.pauseOf(active, scene.namespace)) return false;
    const decision = decisions.find(({ failure }) => active.plan.success.containers.includes(failure.container));
    const answer = decision && "answer" in decision ? decision.answer : undefined;
    if (!decision || !answer?.isFresh || answer.assessment.diagnosis.confidence !== "Confirmed") return false;
    await repairs.follow(
      stored,
      active,
      { workload: scene.workload, policy: decision.failure.policy },
      answer.assessment,
    );
    return true;
  }

  /** True if the record has changed. Otherwise the decisions say what stands in the way. */
  private async beginRepair(key: string, survey: Survey, stored: Stored): Promise<boolean> {
    const { assessments, starter, repairs, reporter } = this.parts;
    const { scene, decisions } = survey;
    const open = openProposal(stored.record);
    const pause = open && repairs.pauseOf(open, scene.namespace);
    if (open && !pause && (await starter.withdraw(stored, scene, decisions))) return true;
    // Or the finding would ask for an approval that cannot be taken up.
    const start: Start =
      pause === NO_RIGHT_TO_RECORD ? { kind: "held", hold: pause } : await starter.start(scene, decisions, stored);
    survey.decisions = decisions.map((decision) => {
      if (decision.kind !== "fix") return decision;
      if (start.kind === "held") {
        const wakeAt = Math.min(decision.wakeAt, scene.now + (start.hold.retryAfterMs ?? Infinity));
        return { ...decision, kind: "hold", hold: start.hold, wakeAt };
      }
      if (start.kind !== "stale" || decision.answer.isFresh) return decision;
      assessments.expire(key, decision.failure.container);
      // An answer that is being sought already wakes the target by itself.
      return decision.wakeAt === Infinity ? decision : { ...decision, wakeAt: scene.now };
    });
    if (start.kind !== "stored") return false;
    if (start.begun) {
      await this.report(key, { ...survey, scene: { ...scene, record: start.stored.record } });
      reporter.phaseEntered(start.begun);
    }
    return true;
  }

  /** Returns the names of the attempts that findings show. */
  private async report(key: string, { scene, failures, overrides, decisions }: Survey): Promise<string[]> {
    const { kube, repairs, board, followers } = this.parts;
    const entries = await entriesOf({
      kube,
      scene,
      failures,
      decisions,
      previousCorrelation: (container) => board.entry(key, container)?.correlation,
      pauseOf: (attempt) => repairs.pauseOf(attempt, scene.namespace),
    });
    board.post(key, { target: scene.workload.ref, entries, overrides });
    followers.set(
      key,
      activeAttempt(scene.record) !== undefined ||
        entries.some(({ finding }) => isOpen(finding) || finding.state === "Mitigated"),
    );
    return entries.flatMap(({ finding }) => finding.remediation ?? []);
  }

  private nextLook({ scene: { record, namespace, pods, now }, failures, decisions }: Survey): number | undefined {
    const active = activeAttempt(record);
    const isBusy = active && active.message !== WAITING_FOR_RUN && !this.parts.repairs.pauseOf(active, namespace);
    const lingersUntil = (record.attempts.at(-1)?.finishedAt ?? 0) + REVERT_LINGERS_MS;
    const waitMs = Math.min(
      isBusy ? POLL_REPAIR_MS : Infinity,
      active || pods.some((pod) => !hasEnded(pod)) ? POLL_OPEN_MS : Infinity,
      !isEmpty(record) || pods.length > 0 ? POLL_HISTORY_MS : Infinity,
      lingersUntil > now ? lingersUntil - now : Infinity,
      ...decisions.map(({ wakeAt }) => wakeAt - now),
      ...failures.map((failure) => recoversAt(failure) - now),
    );
    return waitMs === Infinity ? undefined : waitMs;
  }

  private async clear(key: string, stored: Stored, namespace: KubeObject | undefined): Promise<Result> {
    const { board, followers, assessments, failingPods, repairs } = this.parts;
    board.post(key, { target: targetOfKey(key), entries: [], overrides: [] });
    followers.set(key, false);
    this.parts.onsets.note(key, [], []);
    assessments.keepOnly(key, []);
    // Its pods may have been orphaned, and so be targets of their own.
    const pods = failingPods.of(key);
    for (const { metadata } of pods) this.parts.retrace(metadata.uid ?? "");
    await repairs.prune(stored, { namespace }, []);
    // A namespace that is being deleted keeps its workloads for a while, and no event need tell when they go.
    const active = activeAttempt(stored.record);
    if (active) return { againAfterMs: repairs.pauseOf(active, namespace) ? POLL_OPEN_MS : POLL_REPAIR_MS };
    return isEmpty(stored.record) ? {} : { againAfterMs: POLL_HISTORY_MS };
  }
}
