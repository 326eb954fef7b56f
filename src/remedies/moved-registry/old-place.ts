// Pure: whether an image is gone, or only out of reach.
import { pullError, pullErrorsInEvents } from "../../diagnosis/container-status.ts";
import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import type { RegistryFailure } from "../../model/image.ts";
import type { ImageReference } from "../../registry/reference.ts";

/** How the node's pull failed. `unresolved` is a look-up that got no answer, and `noSuchHost` one that did. */
export type NodeTrouble = "notFound" | "denied" | "noSuchHost" | "unresolved";

const ASKED_A_REGISTRY = new Set(["ErrImagePull", "ImagePullBackOff"]);

/** Undefined for trouble that a move does not cause: an outage, a rate limit, TLS, or credentials that are wrong. */
export function nodeTroubleOf({ cause, confidence }: Diagnosis, evidence: ContainerEvidence): NodeTrouble | undefined {
  if (!ASKED_A_REGISTRY.has(evidence.status.state?.waiting?.reason ?? "")) return undefined;
  if (cause === "ImageNotFound") return "notFound";
  // A denial is Confirmed only by words about credentials.
  if (cause === "ImagePullDenied") return confidence === "Confirmed" ? undefined : "denied";
  const error = pullError(evidence) || (pullErrorsInEvents(evidence)[0] ?? "");
  if (/no such host/.test(error)) return "noSuchHost";
  // After a mirror's "not found", containerd reports only how the registry itself failed.
  return /\blookup [\w.-]{1,253}(?: on \S{1,64})?: /.test(error) ? "unresolved" : undefined;
}

export interface Sighting {
  image: ImageReference;
  /** What podmend met when it asked for the image. */
  failure: RegistryFailure;
  node: NodeTrouble;
  /** The place was public, and its publisher has given it up. */
  isRetired: boolean;
}

export function isGone({ image, failure: { trouble, message }, node, isRetired }: Sighting): boolean {
  if (trouble === "NotFound") return true;
  // Anywhere else, a denial is just what a missing pull secret looks like.
  if (trouble === "Denied") return isRetired;
  // It takes the node's DNS and podmend's to agree, and a mirror's name does not count.
  return node === "noSuchHost" && message === `${image.registry} could not be reached (ENOTFOUND)`;
}
