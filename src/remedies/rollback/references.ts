// The Secrets and ConfigMaps without which a template's pods cannot start. A rollback does not bring those back.
import { lookUpReference } from "../../evidence/lookups.ts";
import type { KubeReader } from "../../kube/access.ts";
import type { PodSpec } from "../../model/objects.ts";

interface Source {
  name?: string;
  secretName?: string;
  optional?: boolean;
  key?: string;
  items?: { key: string }[];
}

interface Sources {
  secret?: Source;
  secretRef?: Source;
  secretKeyRef?: Source;
  configMap?: Source;
  configMapRef?: Source;
  configMapKeyRef?: Source;
}

interface Consumer {
  env?: { valueFrom?: Sources }[];
  envFrom?: Sources[];
}

interface Consumers {
  initContainers?: Consumer[];
  containers: Consumer[];
  volumes?: (Sources & { projected?: { sources?: Sources[] } })[];
}

interface Need {
  kind: "Secret" | "ConfigMap";
  name: string;
  keys: string[];
}

function needOf(kind: Need["kind"], source: Source | undefined): Need[] {
  const name = source?.name ?? source?.secretName;
  if (!source || !name || source.optional) return [];
  return [{ kind, name, keys: source.key ? [source.key] : (source.items ?? []).map(({ key }) => key) }];
}

function needsOf({ initContainers = [], containers, volumes = [] }: Consumers): Need[] {
  const sources: Sources[] = [
    ...[...initContainers, ...containers].flatMap(({ env = [], envFrom = [] }) => [
      ...env.flatMap(({ valueFrom }) => valueFrom ?? []),
      ...envFrom,
    ]),
    ...volumes.flatMap((volume) => volume.projected?.sources ?? volume),
  ];
  return sources.flatMap((each) => [
    ...needOf("Secret", each.secret ?? each.secretRef ?? each.secretKeyRef),
    ...needOf("ConfigMap", each.configMap ?? each.configMapRef ?? each.configMapKeyRef),
  ]);
}

/** The first that is gone, in words. One that podmend may not read is left to verification. */
export async function missingReference(
  kube: KubeReader,
  namespace: string,
  spec: PodSpec,
): Promise<string | undefined> {
  const byObject = new Map<string, Need>();
  for (const need of needsOf(spec as Consumers)) {
    const object = `${need.kind} ${need.name}`;
    byObject.set(object, { ...need, keys: [...(byObject.get(object)?.keys ?? []), ...need.keys] });
  }
  for (const [object, { kind, name, keys }] of byObject) {
    const found = await lookUpReference(kube, { kind, namespace, name });
    if (found.state === "absent") return object;
    const key = found.state === "present" ? keys.find((each) => !found.value.keys.includes(each)) : undefined;
    if (key) return `the key ${key} of ${object}`;
  }
  return undefined;
}
