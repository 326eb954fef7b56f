// An API server in memory: resource versions, UIDs, preconditions, JSON patch and owners' garbage collection.
import type { KubeWriter } from "../../../src/kube/access.ts";
import { ApiError } from "../../../src/kube/errors.ts";
import { refOf } from "../../../src/kube/refs.ts";
import type { KubeObject, ObjectRef } from "../../../src/model/objects.ts";
import type { PatchOperation } from "../../../src/plan/fields.ts";
import { reader } from "../../support/objects.ts";

type Name = Pick<ObjectRef, "kind" | "name">;
/** Stands between a client and each of its writes, which `commit` carries out. */
export type Interceptor = <T>(ref: ObjectRef, commit: () => T) => T;

function patched<T>(object: T, operations: PatchOperation[]): T {
  const draft = JSON.parse(JSON.stringify(object)) as T;
  for (const operation of JSON.parse(JSON.stringify(operations)) as PatchOperation[]) {
    const [, ...keys] = operation.path.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const last = keys.pop() ?? "";
    let parent = draft as Record<string, unknown> | undefined;
    for (const key of keys) parent = parent?.[key] as typeof parent;
    if (!parent || (operation.op !== "add" && !(last in parent))) throw new ApiError(422, `no ${operation.path}`);
    if (operation.op === "remove") Reflect.deleteProperty(parent, last);
    else parent[last] = operation.value;
  }
  return draft;
}

/** Objects are replaced and never changed, so that readers can share them. Names are unique across namespaces. */
export class ApiServer {
  private readonly kinds = new Map<string, Map<string, KubeObject>>();
  private version = 0;
  onChange: (object: KubeObject) => void = () => undefined;

  get<T extends KubeObject>({ kind, name }: Name): T | undefined {
    return this.kinds.get(kind)?.get(name) as T | undefined;
  }

  all<T extends KubeObject>(kind: string): T[] {
    return [...(this.kinds.get(kind)?.values() ?? [])] as T[];
  }

  put<T extends KubeObject>(object: T): T {
    const { kind, metadata } = object;
    const old = this.get({ kind, name: metadata.name });
    const resourceVersion = String(++this.version);
    const [was, is] = [old, object].map((each) => (each && "spec" in each ? each.spec : undefined));
    const isSameSpec = old && (was === is || JSON.stringify(was) === JSON.stringify(is));
    const generation = (old?.metadata.generation ?? 0) + (isSameSpec ? 0 : 1);
    const uid = old?.metadata.uid ?? `uid-${resourceVersion}`;
    const stored = { ...object, metadata: { ...metadata, uid, resourceVersion, generation } };
    this.kinds.set(kind, (this.kinds.get(kind) ?? new Map<string, KubeObject>()).set(metadata.name, stored));
    this.onChange(stored);
    return stored;
  }

  remove({ kind, name }: Name): void {
    const old = this.get({ kind, name });
    if (!old) return;
    this.kinds.get(kind)?.delete(name);
    this.onChange(old);
    for (const objects of this.kinds.values()) {
      for (const each of objects.values()) {
        if (each.metadata.ownerReferences?.[0]?.uid === old.metadata.uid) this.remove(refOf(each));
      }
    }
  }

  client(intercept: Interceptor): KubeWriter {
    const all = this.all.bind(this);
    return {
      ...reader([]),
      get: async <T extends KubeObject>(ref: ObjectRef) => this.get<T>(ref),
      async *list<T extends KubeObject>({ kind }: { kind: string }) {
        yield* all<T>(kind);
      },
      create: async (object) =>
        intercept(refOf(object), () => {
          if (this.get(refOf(object))) throw new ApiError(409, "it exists", { reason: "AlreadyExists" });
          return this.put(object);
        }),
      replace: async (object) => intercept(refOf(object), () => this.update(object)),
      patch: async <T extends KubeObject>(ref: ObjectRef, _type: string, body: unknown) =>
        intercept(ref, () => this.update(this.signed(patched(this.existing<T>(ref), body as PatchOperation[])))),
      delete: async (ref, resourceVersion) =>
        intercept(ref, () => {
          if (this.get(ref)) this.require(ref, resourceVersion);
          this.remove(ref);
        }),
    };
  }

  /** Notes the client's write, as a real server does in `managedFields`. */
  private signed<T extends KubeObject>(object: T): T {
    const others = object.metadata.managedFields?.filter(({ manager }) => manager !== "podmend") ?? [];
    const managedFields = [...others, { manager: "podmend", operation: "Update", time: String(this.version) }];
    return { ...object, metadata: { ...object.metadata, managedFields } };
  }

  private existing<T extends KubeObject>(ref: Name): T {
    const live = this.get<T>(ref);
    if (!live) throw new ApiError(404, `${ref.name} is gone`);
    return live;
  }

  private require(ref: ObjectRef, version: string | undefined): void {
    const { uid, resourceVersion } = this.existing(ref).metadata;
    if ((ref.uid ?? uid) !== uid || (version ?? resourceVersion) !== resourceVersion)
      throw new ApiError(409, `${ref.name} has changed`);
  }

  private update<T extends KubeObject>(object: T): T {
    this.require(refOf(object), object.metadata.resourceVersion);
    return this.put(object);
  }
}
