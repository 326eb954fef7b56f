import { launchOf } from "../workloads/launch.ts";
import { readPart } from "../kube/parts.ts";
import { refKey, refOf } from "../kube/refs.ts";
import type { Platform } from "../model/image.ts";
import type { Container, KubeObject, ObjectRef, Pod, PodSpec, PodTemplate } from "../model/objects.ts";
import { policiesFor } from "../policy/policies.ts";
import { startedBy } from "../shell/command-line.ts";
import { mayLandOn } from "../workloads/scheduling.ts";
import { hasPersistentVolumes } from "../images/volumes.ts";
import { isWorkloadKind, workloadOf } from "../workloads/adapters.ts";
import { hasEnded, timeOf } from "../workloads/containers.ts";
import { pickInjector } from "../workloads/injectors.ts";
import { managerOf } from "../workloads/managers.ts";
import { controllerOf } from "../workloads/owners.ts";
import { type Origin, originOf } from "../workloads/revisions.ts";
import { nodePlatforms } from "../workloads/nodes.ts";
import { fallbackPolicy } from "../policy/list.ts";
import { remember } from "./memo.ts";
import { keptOffBy } from "./platform.ts";
import { bareNamespace, type Surroundings } from "./surroundings.ts";
import type { Holder, Use } from "./use.ts";

/** Owners come before what they own. */
export const KINDS = [
  { apiVersion: "apps/v1", kind: "Deployment" },
  { apiVersion: "apps/v1", kind: "StatefulSet" },
  { apiVersion: "apps/v1", kind: "DaemonSet" },
  { apiVersion: "batch/v1", kind: "CronJob" },
  { apiVersion: "apps/v1", kind: "ReplicaSet" },
  { apiVersion: "batch/v1", kind: "Job" },
  { apiVersion: "v1", kind: "Pod" },
];

export interface Entry {
  object: KubeObject & {
    spec?: { replicas?: number; volumeClaimTemplates?: unknown[] };
    status?: { desiredNumberScheduled?: number };
  };
  template: PodTemplate;
  source?: string;
}

/** A controller of pods. `top` is the workload that it belongs to, which may be itself. */
interface Parent {
  holder: Holder;
  outline: KubeObject;
  top: KubeObject;
}

export function entryOf(object: KubeObject): Entry {
  if (object.kind === "Pod") return { object, template: object as Pod };
  const { spec } = object as { spec?: { template: PodTemplate; jobTemplate?: { spec: { template: PodTemplate } } } };
  return { object, template: (spec?.jobTemplate?.spec ?? spec)?.template ?? { spec: { containers: [] } } };
}

function containersIn(spec: PodSpec): Container[] {
  return [...(spec.initContainers ?? []), ...spec.containers];
}

/** Just enough of a controller to tell its pods' own containers from injected ones. */
function outlineOf({ object: { apiVersion, kind, metadata }, template }: Entry): KubeObject {
  const containers = containersIn(template.spec).map(({ name, image, command, args }) => ({
    name,
    image,
    command,
    args,
  }));
  const stamp = { template: { spec: { containers } } };
  const spec = kind === "CronJob" ? { jobTemplate: { spec: stamp } } : stamp;
  return { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace }, spec } as KubeObject;
}

/** The kubelet names the node as the owner of a static pod. */
function ownerOf(object: KubeObject): ObjectRef | undefined {
  const owner = ["Pod", "ReplicaSet", "Job"].includes(object.kind) ? controllerOf(object) : undefined;
  if (!owner || owner.kind === "Node") return undefined;
  const { apiVersion, kind, name, uid } = owner;
  return { apiVersion, kind, namespace: object.metadata.namespace, name, uid };
}

/** Turns objects, given in the order of KINDS, into uses. A pod leaves nothing behind unless it adds a new use. */
export class Inventory {
  private readonly uses = new Map<string, Use>();
  private readonly parents = new Map<string | undefined, Parent>();
  /** Owners that were not read themselves, and are known only by what they own. */
  private readonly strangers = new Map<string, Holder>();
  /** The newest of each stranger's ReplicaSets that are scaled to zero. */
  private readonly idle = new Map<string, Entry>();
  /** ReplicaSets that were scaled to zero. Their evicted pods linger, but never run again. */
  private readonly retired = new Set<string | undefined>();
  private readonly namespaces = new Map<string, Promise<KubeObject>>();

  constructor(
    private readonly platform: Platform,
    private readonly surroundings: Surroundings,
  ) {}

  async add(entry: Entry): Promise<void> {
    const { object, template } = entry;
    const owner = ownerOf(object);
    const parent = owner && this.parents.get(owner.uid);
    if (object.kind === "Pod") return this.addPod(entry, owner, parent);
    if (owner && object.kind === "ReplicaSet" && object.spec?.replicas === 0) {
      this.retired.add(object.metadata.uid);
      if (!parent) this.noteIdle(owner, entry);
      return;
    }
    const holder = parent?.holder ?? (await this.holderFor(entry, owner));
    if (!parent) for (const container of containersIn(template.spec)) this.record(holder, template.spec, container);
    if (object.metadata.uid && isWorkloadKind(refOf(object))) {
      const outline = outlineOf(entry);
      this.parents.set(object.metadata.uid, { holder, outline, top: parent?.top ?? outline });
    }
  }

  async finish(): Promise<Use[]> {
    const active = new Set([...this.strangers.values()].map(({ target }) => refKey(target)));
    for (const [key, entry] of this.idle) {
      if (active.has(key)) continue;
      const { spec } = entry.template;
      const holder = await this.holderFor(entry, ownerOf(entry.object));
      for (const container of containersIn(spec)) this.record(holder, spec, container);
    }
    return [...this.uses.values()];
  }

  private noteIdle(owner: ObjectRef, entry: Entry): void {
    const createdAt = (each?: Entry): number => timeOf(each?.object.metadata.creationTimestamp);
    if (createdAt(entry) >= createdAt(this.idle.get(refKey(owner)))) this.idle.set(refKey(owner), entry);
  }

  private async addPod(entry: Entry, owner: ObjectRef | undefined, parent: Parent | undefined): Promise<void> {
    const pod = { ...entry.object, apiVersion: "v1", spec: entry.template.spec } as Pod;
    if (owner && (pod.metadata.deletionTimestamp || this.retired.has(owner.uid))) return;
    const holder = parent?.holder ?? (await this.holderFor(entry, owner));
    const top = parent?.top ?? pod;
    const lineage = { chain: parent ? [pod, parent.outline] : [pod], top };
    for (const spec of containersIn(pod.spec)) {
      if (this.uses.has(keyOf(holder, spec))) continue;
      const origin = await originOf(this.surroundings, { pod, spec }, lineage, workloadOf(top));
      if (origin === "outdated" && hasEnded(pod)) continue;
      const injector = origin === "injected" ? await this.injectorOf(pod, spec.name) : undefined;
      this.record(holder, pod.spec, spec, origin, injector);
    }
  }

  private record(
    holder: Holder,
    spec: PodSpec,
    container: Container,
    origin: Origin = "template",
    injector?: string,
  ): void {
    const { name, image, imagePullPolicy } = container;
    const { serviceAccountName, imagePullSecrets } = spec;
    remember(this.uses, keyOf(holder, container), () => ({
      holder,
      container: { name, image, imagePullPolicy },
      launch: launchOf(container),
      origin,
      injector,
      account: { serviceAccountName, imagePullSecrets },
    }));
  }

  private async injectorOf(pod: Pod, container: string): Promise<string | undefined> {
    const { metadata } = await this.namespaceOf(pod);
    const found = pickInjector(this.surroundings.webhooks, { pod, container, namespaceLabels: metadata.labels ?? {} });
    return found && `MutatingWebhookConfiguration ${found.metadata.name}`;
  }

  private async holderFor(entry: Entry, owner: ObjectRef | undefined): Promise<Holder> {
    if (!owner) return this.newHolder(entry, refOf(entry.object));
    // One owner may have pods of several sorts, of which only some are kept off the platform.
    const rule = keptOffBy(entry.template.spec, this.platform);
    const key = `${refKey(owner)} ${rule}`;
    const known = this.strangers.get(key);
    if (known) {
      known.pods += podsOf(entry);
      return known;
    }
    const holder = { ...(await this.newHolder(entry, owner)), managedBy: undefined };
    this.strangers.set(key, holder);
    return holder;
  }

  private async newHolder(entry: Entry, { uid: _uid, ...target }: ObjectRef): Promise<Holder> {
    const { object, template, source } = entry;
    const { nodes, policies } = this.surroundings;
    const [policy = fallbackPolicy()] = policiesFor(
      policies,
      { metadata: template.metadata ?? {} },
      await this.namespaceOf(object),
    );
    const manager = managerOf(object);
    const unbound = { ...template.spec, nodeName: undefined };
    return {
      target,
      source,
      managedBy: manager && { tool: manager.tool, namespace: manager.namespace, name: manager.name },
      pods: podsOf(entry),
      keptOffBy: keptOffBy(template.spec, this.platform),
      platforms: nodePlatforms(nodes.filter((node) => mayLandOn(unbound, node))),
      rules: policy.spec.remedies.multiArchImage,
      hasPersistentVolumes: hasPersistentVolumes(template.spec) || Boolean(object.spec?.volumeClaimTemplates?.length),
    };
  }

  private namespaceOf({ metadata: { namespace: name = "default" } }: KubeObject): Promise<KubeObject> {
    return remember(this.namespaces, name, async () => {
      const found = await readPart(this.surroundings, { apiVersion: "v1", kind: "Namespace", name });
      const bare = bareNamespace(name);
      const labels = { ...bare.metadata.labels, ...(found.state === "present" && found.value.metadata.labels) };
      return { ...bare, metadata: { name, labels } };
    });
  }
}

function podsOf({ object }: Entry): number {
  return object.status?.desiredNumberScheduled ?? object.spec?.replicas ?? 1;
}

/** Leaves out the options of a command line, which may differ for every pod. */
function keyOf(
  { target, source, keptOffBy: rule }: Holder,
  { name, image, command = [], args = [] }: Container,
): string {
  const programs = startedBy([...command, ...args]).map(({ file, isMain }) => [file.replace(/^-.*/s, ""), isMain]);
  return JSON.stringify([refKey(target), source, rule, name, image, command[0], programs]);
}
