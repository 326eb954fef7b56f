// One life of the operator: the real parts, wired as in Operator, with passes in place of its queues and timers.
import { pino } from "pino";
import type { KubeWriter } from "../../../src/kube/access.ts";
import type { Node, Pod } from "../../../src/model/objects.ts";
import type { Plan } from "../../../src/model/plan.ts";
import type { Assessment, Question } from "../../../src/analysis/analyze.ts";
import { Assessments } from "../../../src/operator/assessments.ts";
import { HelmRetries } from "../../../src/operator/failed-release.ts";
import { FailingPods } from "../../../src/operator/failing-pods.ts";
import { needsHuman } from "../../../src/repair/gates.ts";
import { Onsets } from "../../../src/operator/onsets.ts";
import { Reconciler } from "../../../src/operator/reconciler.ts";
import { Repairs } from "../../../src/operator/repairs.ts";
import { Starter } from "../../../src/operator/starter.ts";
import { Followers, keyOfTarget } from "../../../src/operator/targets.ts";
import { banOf } from "../../../src/plan/plans.ts";
import { RecordStore } from "../../../src/repair/record-store.ts";
import { Board } from "../../../src/findings/board.ts";
import type { Reporter } from "../../../src/findings/reporter.ts";
import { imagePath, imagePlan } from "../../support/objects.ts";
import { type App, appOf, BROKEN, CANDIDATES, type Cluster, targetOf } from "./cluster.ts";

const log = pino({ level: "silent" });
const ignore = (): void => undefined;
const reporter = { phaseEntered: ignore } as unknown as Reporter;

/** The one stand-in: it proposes the next candidate that is not banned. */
async function assess({ workload: { ref, podSpec }, samples, bannedPlans }: Question): Promise<Assessment> {
  const findings = {
    diagnosis: { cause: "WrongArchitecture", confidence: "Confirmed", summary: "", advice: "", lasting: true },
    correlation: { shares: BROKEN },
    isBenign: false,
  } as const;
  const plans = CANDIDATES.map(
    (to): Plan => ({
      ...imagePlan("app", to),
      steps: [{ kind: "patch", target: ref, changes: [{ path: imagePath(), from: BROKEN, to }] }],
    }),
  );
  const isBroken = podSpec.containers[0]?.image === BROKEN && samples[0]?.spec.image === BROKEN;
  const plan = isBroken ? plans.find((each) => !bannedPlans.includes(banOf(each, ref))) : undefined;
  const hold = needsHuman({ reason: "NoCandidate", advice: "" });
  return plan ? { ...findings, gaps: [], plan } : { ...findings, gaps: [], hold };
}

export class Process {
  /** When each workload has asked for its next pass, or an event has. */
  readonly dueAt = new Map<string, number>();
  readonly board: Board;
  private readonly records: RecordStore;
  private readonly failingPods: FailingPods;
  private readonly assessments: Assessments;
  private readonly reconciler: Reconciler;

  constructor(
    private readonly cluster: Cluster,
    kube: KubeWriter,
  ) {
    const { policies, server } = cluster;
    const now = (): number => cluster.now;
    const wake = (key: string): void => void this.dueAt.set(key, 0);
    this.records = new RecordStore(kube, "podmend");
    this.board = new Board({ policyChanged: ignore, findingPosted: ignore }, now);
    this.failingPods = new FailingPods({ needsTracing: ignore, targetChanged: wake }, now);
    this.assessments = new Assessments({ assess, onAnswer: wake, log, now });
    const { records, board, failingPods, assessments } = this;
    const nodes = async (): Promise<Node[]> => server.all<Node>("Node");
    const tools = { kube, nodes, records, reporter, policies, onsets: new Onsets(now), log, now, dryRun: false };
    this.reconciler = new Reconciler({
      ...tools,
      board,
      failingPods,
      assessments,
      helmRetries: new HelmRetries(),
      followers: new Followers(),
      repairs: new Repairs({ ...tools, slotFreed: ignore, lookAgain: ignore }),
      starter: new Starter({ ...tools, policiesAreCurrent: async () => true }),
      retrace: ignore,
      wake: ignore,
    });
  }

  async start(): Promise<void> {
    const { server } = this.cluster;
    server.onChange = (object) => object.kind === "Pod" && this.see(object as Pod);
    for (const each of server.all<Pod>("Pod")) this.see(each);
    for (const target of await this.records.targets()) this.dueAt.set(keyOfTarget(target), 0);
    this.assessments.queue.start();
  }

  isDue(app: App): boolean {
    return (this.dueAt.get(keyOfTarget(targetOf(app))) ?? Infinity) <= this.cluster.now;
  }

  async pass(app: App): Promise<void> {
    const key = keyOfTarget(targetOf(app));
    // It stays due if the pass fails.
    this.dueAt.set(key, this.cluster.now);
    const { againAfterMs = Infinity } = await this.reconciler.reconcile(key);
    if (this.dueAt.get(key) !== 0) this.dueAt.set(key, this.cluster.now + againAfterMs);
    await this.assessments.queue.idle();
  }

  private see(each: Pod): void {
    const { name, uid = "" } = each.metadata;
    if (!this.cluster.server.get({ kind: "Pod", name })) return this.failingPods.remove(uid);
    this.failingPods.update(each);
    this.failingPods.assign(uid, keyOfTarget(targetOf(appOf(each))));
  }
}
