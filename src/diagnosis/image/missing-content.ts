import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import type { ImageFacts, Platform } from "../../model/image.ts";
import { formatPlatform, hasForeignConfig } from "../../registry/platform.ts";
import { checksConfigAtCreate, pullsExactPlatformOnly } from "../../workloads/nodes.ts";
import { cannotPull, pullError, pullErrorsInEvents, startError } from "../container-status.ts";
import { refusedStart } from "../startup/refused-start.ts";
import { readMessage } from "../startup/wording.ts";
import { damagedStore } from "./corrupt-image.ts";
import { failedPull } from "./failed-pull.ts";
import { lookUpImage } from "./lookup.ts";
import { noFallback, unfetchedManifest } from "./no-fallback.ts";
import { describeOffer, wrongArchitecture } from "./wrong-architecture.ts";

const MISSING_BLOB = /content digest sha256:\w{1,64}:? not found/;
const MISSING_SNAPSHOT = /parent snapshot \S{1,100} does not exist/;

interface Sighting {
  message: string;
  facts: ImageFacts;
  node: Platform;
  runtime?: string;
}

/**
 * containerd misses a blob or a snapshot on a damaged node, but also where it skipped one that is not for the node's
 * platform. Only the registry tells these apart.
 */
export function missingContent(evidence: ContainerEvidence): Diagnosis | undefined {
  const message = cannotPull(evidence)
    ? pullError(evidence) || (pullErrorsInEvents(evidence)[0] ?? "")
    : (startError(evidence) ?? "");
  if (!MISSING_BLOB.test(message) && !MISSING_SNAPSHOT.test(message)) return undefined;
  const byWords = failedPull(evidence) ?? refusedStart(evidence);
  if (byWords?.cause !== "CorruptImageOnNode" && byWords?.cause !== "WrongArchitecture") return undefined;

  const lookup = lookUpImage(evidence);
  if ("gap" in lookup) return { ...byWords, ...lookup.gap };
  const sighting = { ...lookup, message };
  const skipped = unlisted(evidence, sighting) ?? notFetched(evidence, sighting) ?? notUnpacked(evidence, sighting);
  if (skipped) return { ...skipped, evidence: byWords.evidence };
  // A Node does not say which 32-bit Arm variant its containerd asks for, so there the registry cannot rule this out.
  if (lookup.node.architecture === "arm" && lookup.facts.isIndex) return byWords;
  return readMessage([damagedStore], message, evidence);
}

/** A node that is past the pull holds something else than this index, such as an imported image. */
function unlisted(evidence: ContainerEvidence, { facts, node }: Sighting): Diagnosis | undefined {
  if (facts.build) return undefined;
  const summary = describeOffer(evidence.container.image, facts, node);
  return wrongArchitecture(evidence, cannotPull(evidence) ? "Confirmed" : "Likely", summary);
}

function notFetched(
  evidence: ContainerEvidence,
  { message, facts, node, runtime = "" }: Sighting,
): Diagnosis | undefined {
  if (!unfetchedManifest.pattern.test(message)) return undefined;
  // Others than the kubelet may write Events, so the runtime's version has to agree with one.
  const isCertain = pullError(evidence) !== "" || pullsExactPlatformOnly(runtime);
  return noFallback(evidence, isCertain ? "Confirmed" : "Likely", facts, node);
}

function notUnpacked(evidence: ContainerEvidence, { message, facts, node, runtime }: Sighting): Diagnosis | undefined {
  const { build } = facts;
  if (cannotPull(evidence) || !MISSING_SNAPSHOT.test(message) || !build || !hasForeignConfig(build, node))
    return undefined;
  if (runtime && !checksConfigAtCreate(runtime)) return undefined;
  const summary = `the image config of ${evidence.container.image} says ${formatPlatform(build.configured)}, so containerd does not unpack it on ${formatPlatform(node)}`;
  return wrongArchitecture(evidence, runtime ? "Confirmed" : "Likely", summary);
}
