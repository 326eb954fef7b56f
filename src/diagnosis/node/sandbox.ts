import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { excerpt } from "../../text/excerpt.ts";
import { cannotPull, failedByItself, ownEvents, wasStopped } from "../container-status.ts";
import { readPullError } from "../image/failed-pull.ts";
import { damagedStore } from "../image/patterns.ts";
import { namesIn } from "../names.ts";
import { initOutOfMemory, nodeDiskFull } from "../resources/memory-and-disk.ts";
import { readMessage, unconfirmed } from "../rule.ts";
import {
  cgroupErrors,
  cgroupRefusal,
  limitErrors,
  matchCgroupDrivers,
  runtimeErrors,
  sandboxFault,
  sandboxNetworkErrors,
} from "./patterns.ts";

export const SANDBOX_FAILURE =
  /Failed (?:to )?create pod ?sandbox|CreatePodSandbox for pod|RunPodSandbox from runtime|network is not ready|unable to ensure pod container exists|failed to (?:setup|set up) (?:network for )?sandbox/i;
const SANDBOX_IMAGE = /(?:get|pull(?:ing)?) (?:sandbox )?image \\?"([\w.:/@-]{1,300})\\?"/;

const PATTERNS = [
  initOutOfMemory,
  ...limitErrors,
  nodeDiskFull,
  damagedStore,
  ...sandboxNetworkErrors,
  ...cgroupErrors,
  ...runtimeErrors,
  cgroupRefusal,
  sandboxFault,
];

export function readSandboxError(message: string, evidence: ContainerEvidence): Diagnosis | undefined {
  const image = SANDBOX_IMAGE.exec(message)?.[1];
  const pull = image && readPullError(message, { ...evidence, container: { ...evidence.container, image } });
  if (!pull) return readMessage(PATTERNS, message, evidence);
  const advice = `Every pod on ${namesIn(evidence).node} needs this image. Make it reachable, or set the runtime's sandbox image (--pause-image on k3s) to one that is.`;
  return unconfirmed({ ...pull, advice });
}

export function failedSandbox(evidence: ContainerEvidence): Diagnosis | undefined {
  const event = ownEvents(evidence).find(({ message }) => SANDBOX_FAILURE.test(message));
  return event && readSandboxError(event.message, evidence);
}

/** A sandbox that is replaced again and again stops healthy containers. A node's reboot leaves this Event once, too. */
export function sandboxKeepsChanging(evidence: ContainerEvidence): Diagnosis | undefined {
  const event = ownEvents(evidence).find(({ message }) => message.includes("Pod sandbox changed"));
  if (!event || cannotPull(evidence) || failedByItself(evidence)) return undefined;
  const names = namesIn(evidence);
  return {
    cause: "NodeCgroups",
    confidence: wasStopped(evidence) ? "Likely" : "Possible",
    lasting: false,
    summary: `${names.container} is stopped because its pod's sandbox is replaced, mostly for a mismatch of cgroup drivers`,
    advice: matchCgroupDrivers(names),
    evidence: [excerpt(event.message)],
  };
}

/** The kubelet itself stopped the last run, so whatever the log ends with is not why. */
export function stoppedWithSandbox(evidence: ContainerEvidence): Diagnosis | undefined {
  const isByKubelet = ownEvents(evidence).some(({ message }) => message.startsWith("Stopping container"));
  const diagnosis = isByKubelet ? sandboxKeepsChanging(evidence) : undefined;
  return diagnosis?.confidence === "Likely" ? diagnosis : undefined;
}
