// Whether an image has left its registry, and where it is now.
import { pullError, pullErrorsInEvents } from "../../diagnosis/container-status.ts";
import { meteredReader } from "../../images/metered-reader.ts";
import { type Proof, prove } from "../../images/proof.ts";
import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import type { ImageReader, Launch, NodePlatform, RegistryFailure } from "../../model/image.ts";
import type { Container } from "../../model/objects.ts";
import { Refused } from "../../model/refused.ts";
import { formatReference, type ImageReference, parseReference } from "../../registry/reference.ts";
import { launchOf } from "../../workloads/launch.ts";
import { nodePlatforms } from "../../workloads/nodes.ts";
import { mayLandOn } from "../../workloads/scheduling.ts";
import type { RemedyContext } from "../remedy.ts";
import { type Destination, destinationsOf } from "./moves.ts";

const RETRY_AFTER_MS = 30_000;
const MAX_NAMED = 3;

/** Where the container's image is now. Undefined where no move matches, which costs no request, or it has not left. */
export async function relocate(
  context: RemedyContext,
  container: Container,
  node: NodeTrouble,
): Promise<Destination | undefined> {
  const { images, policy } = context;
  const image = parseReference(container.image);
  const destinations = image ? destinationsOf(image, policy.remedies.movedRegistry.mappings) : [];
  if (!image || destinations.length === 0 || container.imagePullPolicy === "Never") return undefined;

  const old = await images.resolve(container.image);
  if (old.ok) return undefined;
  const isRetired = destinations.some(({ move }) => move?.oldPlace === "retired");
  if (!isGone({ image, failure: old, node, isRetired })) {
    const next =
      old.trouble === "Denied"
        ? `A missing or expired pull secret looks the same. If it has moved, set the image of container ${container.name} yourself.`
        : "podmend will try again.";
    throw notProved(`podmend cannot see that ${container.image} is gone: ${old.message}. ${next}`, old);
  }

  const arrival = await findAt(images, destinations, {
    platforms: await platformsOf(context),
    launch: launchOf(container),
  });
  if (arrival.kind === "found") return arrival.destination;
  const gone = `${container.image} of container ${container.name} is gone`;
  if (arrival.kind === "unchecked") {
    const { failure } = arrival;
    throw notProved(
      `${gone}, and ${arrival.image} could not be checked: ${failure.message}. podmend will try again.`,
      failure,
    );
  }
  const advice = `${gone}, and its new place has no stand-in: ${arrival.why.slice(0, MAX_NAMED).join(" ")} Correct the tag, or add {from: "${image.name}", to: "<repository>"} to the policy's remedies.movedRegistry.mappings.`;
  throw new Refused("NotAtNewPlace", advice);
}

function notProved(advice: string, { retryAfterMs = RETRY_AFTER_MS }: RegistryFailure): Refused {
  return new Refused({ reason: "NotProved", advice, retryAfterMs });
}

async function platformsOf(context: RemedyContext): Promise<NodePlatform[]> {
  const { workload, pod } = context;
  const nodes = (await context.nodes()).filter(
    (node) => node.metadata.name === pod.spec.nodeName || mayLandOn(workload.podSpec, node),
  );
  return nodePlatforms(nodes);
}

// Pure: whether an image is gone, or only out of reach.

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

function isGone({ image, failure: { trouble, message }, node, isRetired }: Sighting): boolean {
  if (trouble === "NotFound") return true;
  // Anywhere else, a denial is just what a missing pull secret looks like.
  if (trouble === "Denied") return isRetired;
  // It takes the node's DNS and podmend's to agree, and a mirror's name does not count.
  return node === "noSuchHost" && message === `${image.registry} could not be reached (ENOTFOUND)`;
}

export type Arrival =
  | { kind: "found"; destination: Destination }
  /** A sentence for each destination. */
  | { kind: "missing"; why: string[] }
  | { kind: "unchecked"; image: string; failure: RegistryFailure };

export interface Needs {
  platforms: NodePlatform[];
  launch: Launch;
}

/** The first destination that has the image for every platform. One that is in trouble is never skipped for the next. */
async function findAt(images: ImageReader, destinations: Destination[], needs: Needs): Promise<Arrival> {
  const why = new Set<string>();
  for (const destination of destinations) {
    const { image } = destination;
    const proof = await proveAt(images, image, needs);
    if (proof.kind === "proved") return { kind: "found", destination };
    if (proof.kind === "unfit") why.add(`${image} ${proof.why}.`);
    else if (proof.failure.trouble === "NotFound") why.add(`${image} does not exist.`);
    else if (proof.failure.trouble === "Denied") why.add(`${image} does not exist, or the pod may not pull it.`);
    else return { kind: "unchecked", image, failure: proof.failure };
  }
  return { kind: "missing", why: [...why] };
}

async function proveAt(images: ImageReader, text: string, needs: Needs): Promise<Proof> {
  const image = parseReference(text);
  if (!image) return { kind: "unfit", why: "is not an image reference" };
  // Beside a digest a registry is never asked for the tag, which would then name a version that is not there.
  if (image.tag !== undefined && image.digest !== undefined) {
    const tagged = await images.resolve(formatReference({ name: image.name, tag: image.tag }));
    if (!tagged.ok) return { kind: "unchecked", failure: tagged };
  }
  return prove(meteredReader(images), image, { ...needs, doubtsLabel: false });
}
