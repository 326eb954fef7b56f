import { once } from "node:events";
import type { Logger } from "pino";
import type { PolicyStatus } from "../api/policy.ts";
import { correlate } from "../diagnosis/roots.ts";
import { backoffMs, sleep } from "../kube/backoff.ts";
import type { KubeClient } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import { WorkQueue } from "../kube/queue.ts";
import { refOf } from "../kube/refs.ts";
import type { Node, ObjectRef } from "../model/objects.ts";
import { readProxySettings } from "../net/proxy.ts";
import { missingRight } from "../repair/begin.ts";
import { RecordStore } from "../repair/record-store.ts";
import { Board } from "../findings/board.ts";
import { EventRecorder } from "../findings/events.ts";
import type { Metrics } from "../findings/metrics.ts";
import { Notifier } from "../findings/notifications/notifier.ts";
import { Reporter } from "../findings/reporter.ts";
import { policyStatus } from "../findings/status.ts";
import { isWorkloadKind } from "../workloads/adapters.ts";
import { isProvisional, traceLineage } from "../workloads/owners.ts";
import { type Assessment, type AssessTools, assess, type Question } from "../analysis/analyze.ts";
import { Assessments } from "./assessments.ts";
import { HelmRetries } from "./failed-release.ts";
import { FailingPods } from "./failing-pods.ts";
import { Onsets } from "./onsets.ts";
import { modeOf, type Policy } from "../policy/policies.ts";
import { PolicyController } from "./policy-controller.ts";
import { Reconciler } from "./reconciler.ts";
import { Repairs } from "./repairs.ts";
import { SharedReads } from "../workloads/shared-reads.ts";
import { Starter } from "./starter.ts";
import { Followers, keyOfTarget, targetOfKey } from "./targets.ts";
import { watchPods, watchRemediations } from "./watches.ts";

/** Folds the events of one rollout into few passes. */
const FOLLOW_DELAY_MS = 500;
const RETRACE_DELAY_MS = 5000;
const RETRACE_PROVISIONAL_MS = 30_000;
const AWAIT_POLICIES_MS = 500;
const LOOK_AGAIN_MS = 10_000;
/** A storm ends by the passing of time, of which no event tells. */
const RECHECK_STORM_MS = 30_000;
const FLUSH_EVENTS_MS = 2000;

export interface OperatorOptions {
  kube: KubeClient;
  registry: AssessTools["registry"];
  metrics: Metrics;
  log: Logger;
  namespace: string;
  dryRun: boolean;
  signal: AbortSignal;
}

/** The wiring: watches feed queues, and queues feed the reconciler. */
export class Operator {
  isSynced = false;
  private readonly now = Date.now;
  private readonly followers = new Followers();
  private readonly helmRetries = new HelmRetries();
  private readonly onsets = new Onsets(this.now);
  private readonly reads: SharedReads;
  private readonly records: RecordStore;
  private readonly events: EventRecorder;
  private readonly notifier: Notifier;
  private readonly policies: PolicyController;
  private readonly failingPods: FailingPods;
  private readonly board: Board;
  private readonly assessments: Assessments;
  private readonly podQueue: WorkQueue;
  private readonly targetQueue: WorkQueue;

  constructor(private readonly options: OperatorOptions) {
    const { kube, metrics, log, dryRun, signal } = options;
    const { now, followers, onsets } = this;
    const nodes = (): Promise<Node[]> => this.reads.nodes();
    const targetChanged = (key: string): void => this.targetQueue.add(key);
    this.reads = new SharedReads(kube);
    this.records = new RecordStore(kube, options.namespace);
    this.events = new EventRecorder(kube, log, now);
    this.notifier = new Notifier({
      ...options,
      network: { proxies: readProxySettings(process.env) },
      reportAfter: (name, ms) => this.policies.reportSoon(name, ms),
    });
    this.policies = PolicyController.create({
      kube,
      log,
      signal,
      onChange: () => this.reconsiderAll(),
      statusOf: (policy) => this.statusOf(policy),
    });
    const { policies } = this.policies;
    const reporter = new Reporter({ events: this.events, metrics, log }, (name) => {
      const policy = policies.get(name);
      return policy && refOf(policy.object);
    });
    this.board = new Board(
      {
        targetCleared: (target) => this.events.forget(target),
        policyChanged: (name) => this.policies.reportSoon(name),
        findingPosted: (...args) => reporter.findingPosted(...args),
      },
      now,
    );
    this.failingPods = new FailingPods(
      {
        needsTracing: (uid, afterMs) => (afterMs > 0 ? this.podQueue.addAfter(uid, afterMs) : this.podQueue.add(uid)),
        targetChanged,
      },
      now,
    );
    this.assessments = new Assessments({
      assess: (question) => this.assess(question),
      onAnswer: targetChanged,
      log,
      now,
    });
    const { records, board, failingPods, assessments } = this;
    const slotFreed = (policy: string): void => this.wakeWaiting(policy);
    const lookAgain = (target: ObjectRef): void => this.targetQueue.addAfter(keyOfTarget(target), LOOK_AGAIN_MS);
    const repairs = new Repairs({ kube, nodes, records, reporter, policies, dryRun, log, now, slotFreed, lookAgain });
    const policiesAreCurrent = (): Promise<boolean> => this.policies.isCurrent();
    const starter = new Starter({ kube, nodes, records, reporter, onsets, now, policiesAreCurrent });
    const retrace = (uid: string): void => this.podQueue.addAfter(uid, RETRACE_DELAY_MS);
    const reconciler = new Reconciler({
      kube,
      policies,
      failingPods,
      followers,
      helmRetries: this.helmRetries,
      assessments,
      records,
      repairs,
      board,
      reporter,
      starter,
      onsets,
      retrace,
      wake: (key, afterMs) => this.targetQueue.addAfter(key, afterMs),
      dryRun,
      now,
    });
    const onError = (key: string, error: unknown): void => log.warn({ key, error: messageOf(error) }, "will try again");
    this.podQueue = new WorkQueue({ concurrency: 4, reconcile: (uid) => this.trace(uid), onError });
    // While the policy watch is down, any policy may have been deleted or switched to DryRun.
    const reconcile = (key: string): Promise<{ againAfterMs?: number }> =>
      this.policies.watch?.healthy ? reconciler.reconcile(key) : Promise.resolve({ againAfterMs: AWAIT_POLICIES_MS });
    // In a storm, a revert must not wait behind all the workloads that are only waiting.
    const isUrgent = (key: string): boolean => records.isUnderRepair(targetOfKey(key));
    this.targetQueue = new WorkQueue({ concurrency: 6, reconcile, onError, isUrgent });
  }

  /** Resolves after the signal, once the work under way has ended. */
  async run(): Promise<void> {
    const { signal } = this.options;
    const stopped = signal.aborted ? Promise.resolve() : once(signal, "abort");
    await Promise.race([this.start(), stopped]);
    await stopped;
    void this.assessments.queue.stop();
    await Promise.all([this.podQueue.stop(), this.targetQueue.stop(), this.policies.statusQueue.stop()]);
    await Promise.race([this.events.flushed(), sleep(FLUSH_EVENTS_MS)]);
    void this.events.stop();
  }

  /** Nothing is judged until all is known, so that a restart neither drops a finding nor forgets an attempt. */
  private async start(): Promise<void> {
    const { kube, metrics, log, signal } = this.options;
    const wake = (key: string): void => this.targetQueue.addAfter(key, FOLLOW_DELAY_MS);
    const pods = watchPods({ kube, log, wake }, this.failingPods, this.followers, this.helmRetries);
    const remediations = watchRemediations({ kube, log, wake }, this.records.ledger);
    metrics.observe({
      findings: () => this.board.entries().map(({ finding }) => finding),
      queueDepths: () => ({
        pods: this.podQueue.depth,
        targets: this.targetQueue.depth,
        assessments: this.assessments.queue.depth,
        policies: this.policies.statusQueue.depth,
      }),
      watchHealth: () => ({
        pods: pods.healthy,
        remediations: remediations.healthy,
        remediationpolicies: this.policies.watch?.healthy ?? false,
      }),
    });
    void pods.run(signal);
    this.podQueue.start();
    await Promise.all([this.policies.start(), pods.synced]);
    // Only now: an API server that has just started forbids everything, which would pass for having no records.
    await this.loadRecords();
    void remediations.run(signal);
    this.restoreFindings();
    await this.podQueue.idle();
    for (const queue of [this.assessments.queue, this.targetQueue, this.policies.statusQueue]) queue.start();
    this.isSynced = true;
    log.info({ policies: this.policies.policies.size }, "watching the cluster");
  }

  private async loadRecords(): Promise<void> {
    const { log, signal } = this.options;
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        for (const target of await this.records.targets()) this.look(target);
        return;
      } catch (error) {
        log.warn({ error: messageOf(error) }, "cannot list the records of earlier repairs");
        await sleep(backoffMs(failures, { baseMs: 500, maxMs: 10_000 }), signal);
      }
    }
  }

  private restoreFindings(): void {
    for (const { name, object } of this.policies.policies.values()) {
      for (const finding of object.status?.findings ?? []) {
        if (this.look(finding.target)) this.board.restore(keyOfTarget(finding.target), { policy: name, finding });
      }
    }
  }

  private look(target: ObjectRef): boolean {
    const isKnownKind =
      isWorkloadKind(target) && Boolean(target.namespace) && /^[a-z0-9][a-z0-9.-]*$/.test(target.name);
    if (isKnownKind) this.targetQueue.add(keyOfTarget(target));
    return isKnownKind;
  }

  /** A plan that is carried out meets its rights when it begins. A dry run has to ask, or it would promise too much. */
  private async assess(question: Question): Promise<Assessment> {
    const { kube, registry, dryRun } = this.options;
    const assessment = await assess({ kube, registry, nodes: () => this.reads.nodes() }, question);
    const { plan } = assessment;
    if (!plan || modeOf({ spec: question.policy }, plan.remedy, dryRun) !== "DryRun") return assessment;
    const refusal = await missingRight({ kube, records: this.records }, question.workload, plan);
    return { ...assessment, missingRights: refusal?.advice };
  }

  private async trace(uid: string): Promise<{ againAfterMs?: number }> {
    const pod = this.failingPods.get(uid);
    if (!pod) return {};
    const lineage = await traceLineage(this.reads, pod);
    this.failingPods.assign(uid, keyOfTarget(refOf(lineage.top)));
    return isProvisional(lineage) ? { againAfterMs: RETRACE_PROVISIONAL_MS } : {};
  }

  private reconsiderAll(): void {
    this.notifier.keepOnly(this.policies.policies.values());
    for (const key of [...this.failingPods.targets(), ...this.board.keys()]) this.targetQueue.add(key);
  }

  /** Only a few of the longest waiting, or each freed slot would have all of them plan again. */
  private wakeWaiting(name: string): void {
    const slots = this.policies.policies.get(name)?.spec.limits.maxConcurrent ?? 0;
    const waiting = this.board
      .entries()
      .filter(
        ({ policy, finding }) =>
          policy === name &&
          ["Budget", "Storm", "OneFirst"].includes(finding.reason ?? "") &&
          finding.state === "Waiting",
      )
      .toSorted((a, b) => a.finding.firstSeen.localeCompare(b.finding.firstSeen));
    const alike = new Set(this.records.ledger.spendingsOf(name).map(({ shares }) => shares));
    const likeliest = waiting.filter(
      ({ finding, correlation }) =>
        finding.reason !== "Storm" || (correlation?.shares && alike.has(correlation.shares)),
    );
    for (const { finding } of likeliest.slice(0, 2 * slots)) this.look(finding.target);
  }

  private statusOf(policy: Policy): PolicyStatus {
    const { name, object, spec, invalid } = policy;
    const isStorm = this.onsets.isStorm(policy);
    if (isStorm) this.policies.statusQueue.addAfter(name, RECHECK_STORM_MS);
    const findings = correlate(this.board.entries().filter((entry) => entry.policy === name));
    return policyStatus({
      generation: object.metadata.generation,
      suspended: spec.suspend,
      invalid,
      stormThreshold: isStorm ? spec.limits.stormThreshold : undefined,
      heldToDryRun: this.options.dryRun && spec.mode !== "DryRun",
      findings,
      notifications: this.notifier.review(policy, findings),
      overriders: this.board.overridersOf(name),
      previous: object.status?.conditions ?? [],
      now: this.now(),
    });
  }
}
