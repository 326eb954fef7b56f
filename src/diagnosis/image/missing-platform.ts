import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { formatPlatform } from "../../registry/platform.ts";
import { pullsExactPlatformOnly } from "../../workloads/nodes.ts";
import { cannotPull, pullError, pullErrorsInEvents } from "../container-status.ts";
import { anyOf, quoteAround } from "../startup/wording.ts";
import { unknown } from "../unknown.ts";
import { lookUpImage } from "./lookup.ts";
import { noFallback } from "./no-fallback.ts";
import { describeOffer, wrongArchitecture } from "./wrong-architecture.ts";

export const NO_SUCH_PLATFORM = anyOf(
  // containerd, which goes on to say "not found"
  /no match for platform in manifest/,
  // CRI-O
  /no image found in (?:manifest list|image index) for architecture/,
  // Docker
  /no matching manifest for /,
);
const ASKED_THE_REGISTRY = new Set(["ErrImagePull", "ImagePullBackOff"]);

/** A pull that fails because the image's index has no entry for the node. */
export function missingPlatform(evidence: ContainerEvidence): Diagnosis | undefined {
  if (!cannotPull(evidence)) return undefined;
  const error = pullError(evidence);
  if (NO_SUCH_PLATFORM.test(error)) return quoting(statedByKubelet(evidence), error);
  if (error !== "" || !ASKED_THE_REGISTRY.has(evidence.status.state?.waiting?.reason ?? "")) return undefined;
  const [reported] = pullErrorsInEvents(evidence);
  if (reported === undefined) return shownByRegistry(evidence);
  return NO_SUCH_PLATFORM.test(reported) ? quoting(statedByEvent(evidence), reported) : undefined;
}

function quoting(diagnosis: Diagnosis, error: string): Diagnosis {
  return { ...diagnosis, evidence: [quoteAround(error, NO_SUCH_PLATFORM.exec(error))] };
}

/** Others than the kubelet may write Events, and this cause leads to a change, so only the registry confirms one. */
function statedByEvent(evidence: ContainerEvidence): Diagnosis {
  const shown = shownByRegistry(evidence);
  if (shown?.confidence === "Confirmed") return shown;
  const { summary, advice } = statedByKubelet(evidence);
  const lookup = lookUpImage(evidence);
  return { ...wrongArchitecture(evidence, "Likely", summary), advice, ...("gap" in lookup && lookup.gap) };
}

function statedByKubelet(evidence: ContainerEvidence): Diagnosis {
  const { image } = evidence.container;
  const lookup = lookUpImage(evidence);
  if ("gap" in lookup) {
    const platform = evidence.node.state === "present" ? formatPlatform(evidence.node.value.platform) : "its node";
    const { wants } = lookup.gap;
    return {
      ...wrongArchitecture(evidence, "Confirmed", `${image} has no build for ${platform}`),
      ...(wants && { wants }),
    };
  }
  const { facts, node } = lookup;
  if (facts.build?.labelled.architecture !== node.architecture || facts.build.labelled.os !== node.os) {
    return wrongArchitecture(evidence, "Confirmed", describeOffer(image, facts, node));
  }
  return {
    ...wrongArchitecture(
      evidence,
      "Likely",
      `the node found no build of ${image} for ${formatPlatform(node)}, but the registry now lists one`,
    ),
    advice: "If the image was just pushed, the next pull will work. Otherwise check the node's registry mirror.",
  };
}

/** Older kubelets say only that they are backing off, so the index has to tell why. */
function shownByRegistry(evidence: ContainerEvidence): Diagnosis | undefined {
  const { image } = evidence;
  if (image.state === "present" && !image.value.proved && image.value.trouble === "NotFound") return undefined;
  const lookup = lookUpImage(evidence);
  if ("gap" in lookup) return { ...unknown(evidence), ...lookup.gap };
  const { facts, node, runtime } = lookup;
  if (!facts.build)
    return wrongArchitecture(evidence, "Confirmed", describeOffer(evidence.container.image, facts, node));
  // The runtime's configuration may bring the fallback back, so its version alone confirms nothing.
  return runtime && pullsExactPlatformOnly(runtime) ? noFallback(evidence, "Likely", facts, node) : undefined;
}
