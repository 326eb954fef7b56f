// Workloads with their controllers and kubelet, and what people do to them.
import { refOf } from "../../../src/kube/refs.ts";
import type { ObjectRef, Pod, Secret } from "../../../src/model/objects.ts";
import type { Policy } from "../../../src/policy/policies.ts";
import type { RepairRecord } from "../../../src/repair/record.ts";
import { timestampOf } from "../../../src/findings/store.ts";
import { isReady } from "../../../src/workloads/containers.ts";
import type { Templated } from "../../../src/workloads/kinds/templated.ts";
import { controller, NOW, object, ownedBy, pod, type State, waiting } from "../../support/objects.ts";
import { ApiServer } from "./api-server.ts";

export const KINDS = { web: "Deployment", db: "StatefulSet", api: "Deployment" };
export type App = keyof typeof KINDS;
export const BROKEN = "app:amd64-only";
export const CANDIDATES = ["app:first", "app:second"];
export type Fate = "runs" | "crashes" | "cannotBePulled";

export const targetOf = (name: App): ObjectRef => ({
  apiVersion: "apps/v1",
  kind: KINDS[name],
  namespace: "shop",
  name,
});
export const appOf = ({ metadata }: Pod): App => metadata.labels?.app as App;
export const imageOf = (each: Templated | Pod): string =>
  ("template" in each.spec ? each.spec.template.spec : each.spec).containers[0]?.image ?? "";

const decoded = new WeakMap<Secret, RepairRecord>();
export function recordIn(secret: Secret): RepairRecord {
  const record =
    decoded.get(secret) ??
    (JSON.parse(Buffer.from(secret.data?.["record.json"] ?? "", "base64").toString()) as RepairRecord);
  decoded.set(secret, record);
  return record;
}

export class Cluster {
  readonly server = new ApiServer();
  readonly policies = new Map<string, Policy>();
  now = NOW;
  /** What a person last wrote into the field, and whether podmend has written it since. */
  readonly intent = new Map<App, { image: string; isOverwritten: boolean }>();
  private podsMade = 0;

  constructor(
    readonly apps: App[],
    private readonly fates: Fate[],
  ) {
    this.server.put(object("v1", "Namespace", "shop"));
    this.server.put(object("v1", "Node", "arm", { labels: { "kubernetes.io/arch": "arm64" } }));
    for (const app of apps) this.create(app);
  }

  workload(app: App): Templated | undefined {
    return this.server.get<Templated>(targetOf(app));
  }

  pods(app: App): Pod[] {
    return this.server.all<Pod>("Pod").filter((each) => appOf(each) === app);
  }

  records(): RepairRecord[] {
    return this.server.all<Secret>("Secret").map(recordIn);
  }

  create(app: App): void {
    this.server.remove(targetOf(app));
    const made = this.server.put(controller(KINDS[app], app, {}, [{ name: "app", image: BROKEN }]));
    if (made.kind === "Deployment") this.server.put(controller("ReplicaSet", app, ownedBy(made)));
    this.intent.set(app, { image: BROKEN, isOverwritten: false });
  }

  edit(app: App, change: { image?: string; args?: string[] }): void {
    const live = this.workload(app);
    if (!live) return;
    const containers = live.spec.template.spec.containers.map((container) => ({ ...container, ...change }));
    this.server.put({ ...live, spec: { ...live.spec, template: { spec: { containers } } } });
    if (change.image && change.image !== imageOf(live))
      this.intent.set(app, { image: change.image, isOverwritten: false });
  }

  scale(app: App, replicas: number): void {
    const live = this.workload(app);
    if (live) this.server.put({ ...live, spec: { ...live.spec, replicas } });
  }

  /** One move of the kubelet for each pod, and then one of the controller. */
  step(app: App): void {
    for (const each of this.pods(app)) {
      const image = imageOf(each);
      const fate = image === BROKEN ? "crashes" : (this.fates[CANDIDATES.indexOf(image)] ?? "runs");
      const status = each.status?.containerStatuses?.[0];
      // Further crashes tell nothing new, and each would cost a pass.
      if (status?.state?.waiting && status.restartCount > 3) continue;
      if (fate === "crashes") this.crash(each);
      else if (fate === "cannotBePulled") this.report(each, waiting("ImagePullBackOff"));
      else if (!isReady(each)) this.start(each);
    }
    this.roll(app);
  }

  start(each: Pod): void {
    const { restartCount = 0, lastState } = each.status?.containerStatuses?.[0] ?? {};
    this.report(each, {
      ready: true,
      restartCount,
      lastState,
      state: { running: { startedAt: timestampOf(this.now) } },
    });
  }

  crash(each: Pod): void {
    const restartCount = (each.status?.containerStatuses?.[0]?.restartCount ?? 0) + 1;
    const at = timestampOf(this.now);
    const terminated = { exitCode: 1, reason: "Error", startedAt: at, finishedAt: at };
    this.report(each, waiting("CrashLoopBackOff", { restartCount, lastState: { terminated } }));
  }

  private report(each: Pod, state: State): void {
    const conditions = [{ type: "Ready", status: state.ready ? "True" : "False" }];
    this.server.put({
      ...each,
      status: { phase: "Running", conditions, containerStatuses: [{ name: "app", ...state }] },
    });
  }

  private roll(app: App): void {
    const live = this.workload(app);
    if (!live) return;
    const { replicas = 1, template } = live.spec;
    const { generation } = live.metadata;
    if (live.status?.observedGeneration !== generation)
      this.server.put({ ...live, status: { observedGeneration: generation } });
    for (const [index, each] of this.pods(app).entries()) {
      // A StatefulSet leaves an outdated pod alone for as long as it is unready.
      const isReplaced = imageOf(each) !== imageOf(live) && (live.kind === "Deployment" || isReady(each));
      if (isReplaced || index >= replicas) this.server.remove(refOf(each));
    }
    const owner = this.server.get({ kind: "ReplicaSet", name: app }) ?? live;
    for (let count = this.pods(app).length; count < replicas; count++) {
      const metadata = { ...ownedBy(owner), labels: { app }, creationTimestamp: timestampOf(this.now) };
      const name = `${app}-${++this.podsMade}`;
      this.server.put(pod({ app: waiting("ContainerCreating") }, { name, metadata, spec: template.spec }));
    }
  }
}
