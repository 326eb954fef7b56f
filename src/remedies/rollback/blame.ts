// Pure: the signs that a failure is not the new revision's fault.
import { isDeepStrictEqual } from "node:util";
import type { Cause } from "../../api/finding.ts";
import type { Container, PodSpec } from "../../model/objects.ts";
import { Refused } from "../../model/refused.ts";
import { allContainers, containerNamed } from "../../workloads/containers.ts";
import { failingContainers } from "../../workloads/failures.ts";
import type { RemedyContext } from "../remedy.ts";
import { isPodOf, type Revision } from "./history.ts";
import type { FailingRollout } from "./proof.ts";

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
