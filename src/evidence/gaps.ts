import type { ContainerEvidence, Part } from "../model/evidence.ts";
import type { Unchecked } from "../model/report.ts";

/** The evidence that was denied, or that a registry or node failed to give. */
export function gapsOf({
  log,
  node,
  events,
  helm,
  reference,
  service,
  api,
  access,
  image,
}: ContainerEvidence): Unchecked[] {
  const parts: Record<string, Part<unknown> | undefined> = {
    "the log": log,
    "the node": node,
    "the Events": events,
    "the Helm release": helm.state === "present" ? helm.value.history : helm,
    "the conflicting CRD": helm.state === "present" ? helm.value.crdMarks : undefined,
    "the Secret or ConfigMap": reference,
    "the dependency": service,
    "the API": api,
    "the rights": access,
  };
  const gaps = Object.entries(parts).flatMap(([what, part]) =>
    part?.state === "denied" ? [{ what, why: part.detail }] : [],
  );
  if (log.state === "notFetched" && log.detail) gaps.push({ what: "the log", why: log.detail });
  if (image.state === "present" && !image.value.proved) gaps.push({ what: "the image", why: image.value.message });
  return gaps;
}
