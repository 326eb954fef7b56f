import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { cannotPull, failedByItself, ownEvents, startError } from "../container-status.ts";
import { damagedStore } from "../image/corrupt-image.ts";
import { cgroupRefusal, cgroupWordings } from "../node/cgroups.ts";
import { limitWordings } from "../node/limits.ts";
import { runtimeFault, runtimeWordings } from "../node/runtime.ts";
import { failedSandbox, readSandboxError, SANDBOX_FAILURE } from "../node/sandbox.ts";
import { nodeDiskFull } from "../resources/disk.ts";
import { initOutOfMemory } from "../resources/memory.ts";
import { readMissingReference } from "./missing-reference.ts";
import { deniedAtStart, specWordings } from "./start-wordings.ts";
import { readMessage } from "./wording.ts";

export const MOUNT_FAILURE = /MountVolume\.\w{1,32} failed|Unable to (?:attach or )?mount volumes/;
const BEING_CREATED = new Set(["ContainerCreating", "PodInitializing"]);

/** The node's limits come before the disk and cgroups, whose words they share. */
const START_WORDINGS = [
  initOutOfMemory,
  ...limitWordings,
  nodeDiskFull,
  damagedStore,
  ...cgroupWordings,
  ...runtimeWordings,
  cgroupRefusal,
  ...specWordings,
  runtimeFault,
  deniedAtStart,
];
const MOUNT_WORDINGS = [nodeDiskFull, ...specWordings, deniedAtStart];

export function readStartError(message: string, evidence: ContainerEvidence): Diagnosis | undefined {
  if (SANDBOX_FAILURE.test(message)) return readSandboxError(message, evidence);
  const wordings = MOUNT_FAILURE.test(message) ? MOUNT_WORDINGS : START_WORDINGS;
  return readMissingReference(message, evidence) ?? readMessage(wordings, message, evidence);
}

/** A container that the kubelet or the runtime will not create or start. */
export function refusedStart(evidence: ContainerEvidence): Diagnosis | undefined {
  const message = cannotPull(evidence) ? undefined : startError(evidence);
  return message ? readStartError(message, evidence) : undefined;
}

function failedMount(evidence: ContainerEvidence): Diagnosis | undefined {
  for (const { message } of ownEvents(evidence)) {
    // The kubelet mounts volumes first, so it is past them once it tries the sandbox.
    if (SANDBOX_FAILURE.test(message)) return undefined;
    const diagnosis = MOUNT_FAILURE.test(message) ? readStartError(message, evidence) : undefined;
    if (diagnosis) return diagnosis;
  }
  return undefined;
}

/** A pod whose volumes or sandbox cannot be set up says so only in its Events. */
export function stuckCreating(evidence: ContainerEvidence): Diagnosis | undefined {
  if (!BEING_CREATED.has(evidence.status.state?.waiting?.reason ?? "")) return undefined;
  return failedMount(evidence) ?? failedSandbox(evidence);
}

/** The same Events on a container that got further may be old, so they count only when nothing else does. */
export function earlierTroubleCreating(evidence: ContainerEvidence): Diagnosis | undefined {
  const diagnosis = cannotPull(evidence) || failedByItself(evidence) ? undefined : failedSandbox(evidence);
  return diagnosis && { ...diagnosis, confidence: "Possible", lasting: false };
}
