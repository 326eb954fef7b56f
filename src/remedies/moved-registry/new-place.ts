import { meteredReader } from "../../images/metered-reader.ts";
import { type Proof, prove } from "../../images/proof.ts";
import type { ImageReader, Launch, NodePlatform, RegistryFailure } from "../../model/image.ts";
import { formatReference, parseReference } from "../../registry/reference.ts";
import type { Destination } from "./destinations.ts";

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
export async function findAt(images: ImageReader, destinations: Destination[], needs: Needs): Promise<Arrival> {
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
