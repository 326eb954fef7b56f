import type { ContainerEvidence, Part } from "../model/evidence.ts";
import type { Unchecked } from "../model/report.ts";

/** Evidence that could not be had. Output takes only the fields of `Unchecked` from it. */
export interface EvidenceGap extends Unchecked {
  /** Set for the log, which comes and goes with its container, so that a change in this gap is no news. */
  isTransient?: true;
}

/** The evidence that was denied, or that a registry or node failed to give. */
export function gapsOf(evidence: ContainerEvidence): EvidenceGap[] {
  const { log, node, events, helm, reference, service, api, access, image } = evidence;
  const parts: Record<string, Part<unknown> | undefined> = {
    "the node": node,
    "the Events": events,
    "the Helm release": helm.state === "present" ? helm.value.history : helm,
    "the conflicting CRD": helm.state === "present" ? helm.value.crdMarks : undefined,
    "the Secret or ConfigMap": reference,
    "the dependency": service,
    "the API": api,
    "the rights": access,
  };
  const gaps: EvidenceGap[] = Object.entries(parts).flatMap(([what, part]) =>
    part?.state === "denied" ? [{ what, why: part.detail }] : [],
  );
  if (log.state === "denied") gaps.unshift({ what: "the log", why: log.detail, isTransient: true });
  if (log.state === "notFetched" && log.detail) gaps.push({ what: "the log", why: log.detail, isTransient: true });
  if (image.state === "present" && !image.value.proved) gaps.push({ what: "the image", why: image.value.message });
  return gaps;
}
