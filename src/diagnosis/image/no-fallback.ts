// An index that has a build which the node could run, but none for exactly its platform.
import type { Confidence } from "../../api/finding.ts";
import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import type { ImageFacts, Platform } from "../../model/image.ts";
import { fallbackIn, formatPlatform } from "../../registry/platform.ts";
import { namesIn, type PlatformNames } from "../names.ts";
import type { Wording } from "../startup/wording.ts";
import { describeOffer, wrongArchitecture } from "./wrong-architecture.ts";

function pullExactly({ node }: PlatformNames): string {
  return `Use an image that is built for exactly the platform of ${node}. From 2.1, containerd falls back to a compatible one only with use_local_image_pull = true in its configuration.`;
}

/** The pull fetches no manifest, and the step after it then looks for the compatible one. */
export const unfetchedManifest: Wording = {
  cause: "WrongArchitecture",
  pattern: /(?:^|desc = |": |ErrImagePull: )get image config descriptor: content digest sha256:\w{1,64}: not found/,
  summary: ({ image }) => `${image} seems to have no build for exactly the node's platform`,
  advice: pullExactly,
};

export function noFallback(
  evidence: ContainerEvidence,
  confidence: Confidence,
  facts: ImageFacts,
  node: Platform,
): Diagnosis | undefined {
  const fallback = fallbackIn(facts, node);
  if (!fallback) return undefined;
  const summary = `${describeOffer(evidence.container.image, facts, node)}, and its containerd does not fall back to ${formatPlatform(fallback)}`;
  return { ...wrongArchitecture(evidence, confidence, summary), advice: pullExactly(namesIn(evidence)) };
}
