import type { PolicySpec } from "../api/policy.ts";
import { cannotPull } from "../workloads/failures.ts";
import { launchOf } from "../workloads/launch.ts";
import type { ImageFacts, Launch, NodePlatform, Platform } from "../model/image.ts";
import type { Container, Node } from "../model/objects.ts";
import type { Refusal } from "../model/plan.ts";
import { fallbackIn, normalisePlatform, parsePlatform, samePlatform } from "../registry/platform.ts";
import { type ImageReference, parseReference } from "../registry/reference.ts";
import { platformOf, nodePlatforms, withRuntimes } from "../workloads/nodes.ts";
import type { RemedyContext } from "../remedies/remedy.ts";
import { type MeteredReader, meteredReader } from "./metered-reader.ts";
import { mayLandOn } from "../workloads/scheduling.ts";
import { hasPersistentVolumes } from "./volumes.ts";

/** What has to be replaced, and what a replacement has to do. It needs no pod and no cluster. */
export interface SearchScope {
  container: Pick<Container, "name" | "image" | "imagePullPolicy">;
  image: ImageReference;
  /** What the registry showed of the image that failed, where it answered. */
  failed?: ImageFacts;
  launch: Launch;
  /** The one on which the image fails. */
  platform: Platform;
  /** Starts with `platform`, on which most candidates fail. */
  required: NodePlatform[];
  rules: Pick<PolicySpec["remedies"]["multiArchImage"], "mappings" | "versionDrift">;
  hasPersistentVolumes: boolean;
  /** The sentence that follows trouble with a registry that may pass. */
  retryAdvice: string;
  images: MeteredReader;
}

/** The search for a failing pod. */
export interface Scope extends SearchScope {
  subject: RemedyContext;
  /** Those that the template's pods may land on. */
  nodes: Node[];
}

export async function scopeOf(subject: RemedyContext): Promise<Scope | { refusal: Refusal }> {
  const { workload, pod, evidence, policy } = subject;
  const container = subject.injection ? evidence.container : containerOfTemplate(subject);
  if (!container) {
    const advice = `The failing pod's container ${evidence.container.name} is not what the ${workload.ref.kind} now describes. Let its rollout finish, or delete the pod.`;
    return { refusal: { reason: "TemplateChanged", advice } };
  }
  const image = parseReference(container.image);
  if (!image) return { refusal: { reason: "NoCandidate", advice: `${container.image} is not an image reference.` } };

  const nodes = (await subject.nodes()).filter((node) => mayLandOn(workload.podSpec, node));
  const failingNode = nodes.find((node) => node.metadata.name === pod.spec.nodeName);
  if (!failingNode) {
    const advice = `The failing pod is on a node that the ${workload.ref.kind} does not select or tolerate, so it says nothing about its other pods. Delete the pod.`;
    return { refusal: { reason: "NodeNotSelected", advice } };
  }

  const platform = normalisePlatform(platformOf(failingNode));
  const configured = policy.remedies.multiArchImage.platforms.flatMap((text) => parsePlatform(text) ?? []);
  const failed =
    evidence.image.state === "present" && evidence.image.value.proved ? evidence.image.value.facts : undefined;
  // A pull that failed to fall back shows how the runtime is configured, whatever its version suggests.
  const failedToFallBack = failed && cannotPull(evidence.status) && fallbackIn(failed, platform);
  const others = nodePlatforms(nodes, configured).filter((other) => !samePlatform(other, platform));
  return {
    subject,
    container,
    image,
    failed,
    launch: launchOf(container, subject.diagnosis.namedFile),
    platform,
    required: [{ ...withRuntimes(platform, nodes), ...(failedToFallBack && { neverFallsBack: true }) }, ...others],
    rules: policy.remedies.multiArchImage,
    hasPersistentVolumes: [pod.spec, workload.podSpec].some(hasPersistentVolumes),
    retryAdvice: "podmend will try again.",
    nodes,
    images: meteredReader(subject.images),
  };
}

/** Undefined unless the template starts what the failing pod starts: the diagnosis proves nothing else. */
function containerOfTemplate({ workload: { podSpec }, evidence }: RemedyContext): Container | undefined {
  const failing = evidence.container;
  const list = evidence.role === "app" ? podSpec.containers : podSpec.initContainers;
  const container = list?.find(({ name }) => name === failing.name);
  const isSame = container?.image === failing.image && container.command?.[0] === failing.command?.[0];
  return isSame ? container : undefined;
}
