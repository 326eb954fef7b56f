// The signs that a failure is not the new revision's fault.
import { isDeepStrictEqual } from "node:util";
import type { Cause } from "../../api/finding.ts";
import { lookUpReference } from "../../evidence/lookups.ts";
import type { KubeReader } from "../../kube/access.ts";
import type { Container, PodSpec } from "../../model/objects.ts";
import { Refused } from "../../model/refused.ts";
import { allContainers, containerNamed, timeOf } from "../../workloads/containers.ts";
import { failingContainers } from "../../workloads/failures.ts";
import { killedRun, signOfPressure } from "../../workloads/out-of-memory.ts";
import type { RemedyContext } from "../remedy.ts";
import { type FailingRollout, isPodOf, type Revision } from "./history.ts";

/** The causes that a new revision can bring. One that is in neither list is never rolled back. */
export const REVISION_CAUSES: Cause[] = [
  "WrongArchitecture",
  "UnsupportedHardware",
  "BadEntrypoint",
  "LibcMismatch",
  "ImageNotFound",
  "ImagePullDenied",
  "OutOfMemory",
  "HeapExhausted",
  "LivenessProbeKill",
  "MissingConfigReference",
  "InvalidConfiguration",
  "ServiceLinkCollision",
  "ExitsImmediately",
  "PortInUse",
  "PermissionDenied",
  "ReadOnlyFilesystem",
  "RunAsNonRootConflict",
  "RBACForbidden",
  "MissingAPI",
  "DataIncompatible",
  "ApplicationError",
  "Unknown",
];

/** These are refused, since old pods may run only because they started before the trouble did. */
export const OUTSIDE_CAUSES: Cause[] = [
  "CorruptImageOnNode",
  "RegistryUnavailable",
  "DiskFull",
  "MeshProxyMisconfigured",
  "DependencyUnavailable",
  "AuthenticationFailed",
  "CertificateInvalid",
  "DNSLoop",
  "DataLocked",
  "NodeCgroups",
  "NodeLimits",
  "NodeNetworking",
  "NodeRuntime",
];

export function checkCauseIsInside({ diagnosis, injection, evidence }: RemedyContext, rollout: FailingRollout): void {
  const { newest, pod, now, stableForMs } = rollout;
  const injected = injection
    ? evidence.container
    : failingContainers(pod, now, stableForMs).find(({ spec }) => !containerNamed(newest.template.spec, spec.name))
        ?.spec;
  if (!injected && !OUTSIDE_CAUSES.includes(diagnosis.cause)) return;
  const why = injected
    ? `Container ${injected.name} comes from a webhook, and not from`
    : `The cause, ${diagnosis.cause}, lies outside`;
  throw new Refused("OutsideCause", `${why} revision ${newest.number}, so podmend does not roll back.`);
}

export function shared(previous: Revision, why: string): Refused {
  return new Refused("SharedFailure", `A rollback to revision ${previous.number} would not help: ${why}.`);
}

/** Stakater's Reloader restarts a workload by changing a variable. */
function withoutRestartMarks(spec: PodSpec): unknown {
  const strip = ({ env = [], ...container }: Container): Container => ({
    ...container,
    env: env.filter(({ name }) => !name.startsWith("STAKATER_")),
  });
  return { ...spec, initContainers: undefined, containers: allContainers(spec).map(strip) };
}

function pullOf(spec: PodSpec, container: string): unknown {
  const { image, imagePullPolicy } = containerNamed(spec, container) ?? {};
  return [image, imagePullPolicy, spec.imagePullSecrets, spec.serviceAccountName];
}

export function checkFailureIsNew(
  { diagnosis, evidence }: RemedyContext,
  { newest, pods, now, stableForMs }: FailingRollout,
  previous: Revision,
): void {
  if (pods.some((pod) => isPodOf(previous, pod) && failingContainers(pod, now, stableForMs).length > 0))
    throw shared(previous, "its pods fail too");
  const isSameIn = (part: (spec: PodSpec) => unknown): boolean =>
    isDeepStrictEqual(part(newest.template.spec), part(previous.template.spec));
  if (isSameIn(withoutRestartMarks)) {
    const why = `revision ${newest.number} runs the same pods with other marks, as after a restart or a new checksum, so what changed is outside the template`;
    throw shared(previous, why);
  }
  const { name, image } = evidence.container;
  const cannotPull = diagnosis.cause === "ImageNotFound" || diagnosis.cause === "ImagePullDenied";
  if (cannotPull && isSameIn((spec) => pullOf(spec, name))) throw shared(previous, `it pulls ${image} too`);
}

/** A node that runs out of memory kills with the same word as a container's own limit does. */
export async function checkNodeHadMemory({ kube, pod, evidence }: RemedyContext): Promise<void> {
  const run = killedRun(evidence.status);
  // A limit that the node cannot hold is the revision's own doing, so none is given.
  const sign = run && (await signOfPressure(kube, { pod, limit: 0 }, timeOf(run.finishedAt)));
  if (!sign) return;
  const advice = `The node may have run out of memory (${sign}), so podmend does not roll back.`;
  throw new Refused("OutsideCause", advice);
}

// The Secrets and ConfigMaps without which a template's pods cannot start. A rollback does not bring those back.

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

function needsOf(spec: PodSpec): Need[] {
  const sources: Sources[] = [
    ...allContainers(spec).flatMap(({ env = [], envFrom = [] }) => [
      ...env.flatMap(({ valueFrom }) => valueFrom ?? []),
      ...envFrom,
    ]),
    ...(spec.volumes ?? []).flatMap((volume): Sources | Sources[] => volume.projected?.sources ?? volume),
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
  for (const need of needsOf(spec)) {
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
