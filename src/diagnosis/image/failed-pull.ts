import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { cannotPull, pullError, pullErrorsInEvents } from "../container-status.ts";
import { nodeDiskFull } from "../resources/disk.ts";
import { MAX_MESSAGE, readMessage, unconfirmed, type Wording } from "../startup/wording.ts";
import { damagedStore } from "./corrupt-image.ts";
import { unfetchedManifest } from "./no-fallback.ts";
import { kubeletLimit, nameWordings, registryWordings } from "./pull-wordings.ts";

const BEFORE_THE_REGISTRY: Wording[] = [nodeDiskFull, unfetchedManifest, damagedStore, kubeletLimit, ...nameWordings];

export function readPullError(message: string, evidence: ContainerEvidence): Diagnosis | undefined {
  const error = message.slice(0, MAX_MESSAGE);
  const local = readMessage(BEFORE_THE_REGISTRY, error, evidence);
  if (local) return local;
  const diagnosis = readMessage(registryWordings, error, evidence);
  // With mirrors or several credentials, one message holds an error for each, and they need not agree.
  const isMixed = registryWordings.some(
    ({ cause, vague, pattern }) => !vague && cause !== diagnosis?.cause && pattern.test(error),
  );
  return isMixed ? unconfirmed(diagnosis) : diagnosis;
}

/** The status may say no more than that the kubelet backs off, and then the Events or its reason have to tell. */
export function failedPull(evidence: ContainerEvidence): Diagnosis | undefined {
  if (!cannotPull(evidence)) return undefined;
  const reason = evidence.status.state?.waiting?.reason ?? "";
  for (const message of [pullError(evidence), ...pullErrorsInEvents(evidence), reason]) {
    const diagnosis = readPullError(message, evidence);
    if (diagnosis) return diagnosis;
  }
  return undefined;
}
