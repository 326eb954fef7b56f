import { CRDS } from "../marks.ts";
import type { KubeReader } from "../../kube/access.ts";
import type { KubeObject } from "../../model/objects.ts";
import type { DeleteStep } from "../../model/plan.ts";

export interface Schema {
  properties?: Record<string, Schema | undefined>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  "x-kubernetes-preserve-unknown-fields"?: boolean;
  "x-kubernetes-embedded-resource"?: boolean;
}

export interface CrdVersion {
  name: string;
  served?: boolean;
  storage?: boolean;
  schema?: { openAPIV3Schema?: Schema };
}

/** The part of a CRD's spec that decides what becomes of stored objects. */
export interface Versioning {
  versions: CrdVersion[];
  conversion?: { strategy?: string };
}

export interface Crd extends KubeObject {
  spec: Versioning & { group: string; names: { kind: string; plural: string } };
  status?: { storedVersions?: string[] };
}

export function readCrd(kube: KubeReader, name: string): Promise<Crd | undefined> {
  return kube.get<Crd>({ ...CRDS, name });
}

/** The storage version if possible: it needs no conversion webhook, and an orphan's is usually gone. */
export function listedVersion({ spec }: Crd): CrdVersion | undefined {
  const served = spec.versions.filter((version) => version.served);
  return served.find(({ storage }) => storage) ?? served[0];
}

/** Its objects in all namespaces. Undefined when no version is served. */
export function collectionOf(crd: Crd): DeleteStep["objects"] | undefined {
  const version = listedVersion(crd);
  const { kind, plural } = crd.spec.names;
  return version && { apiVersion: `${crd.spec.group}/${version.name}`, kind, plural };
}

/** Nothing where the CRD is not installed. */
export async function* listIfInstalled<T extends KubeObject>(kube: KubeReader, crdName: string): AsyncGenerator<T> {
  const crd = await readCrd(kube, crdName);
  const collection = crd && collectionOf(crd);
  if (collection) yield* kube.list<T>(collection);
}
