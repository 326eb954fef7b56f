import type { NodePlatform, RegistryFailure } from "../../model/image.ts";
import type { Container } from "../../model/objects.ts";
import { Refused } from "../../model/refused.ts";
import { parseReference } from "../../registry/reference.ts";
import { launchOf } from "../../workloads/launch.ts";
import { nodePlatforms } from "../../workloads/nodes.ts";
import { mayLandOn } from "../../workloads/scheduling.ts";
import type { RemedyContext } from "../remedy.ts";
import { type Destination, destinationsOf } from "./destinations.ts";
import { findAt } from "./new-place.ts";
import { isGone, type NodeTrouble } from "./old-place.ts";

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
