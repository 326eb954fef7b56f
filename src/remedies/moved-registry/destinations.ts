import { mappedImages, type Mapping } from "../../images/mappings.ts";
import { formatReference, type ImageReference, parseReference } from "../../registry/reference.ts";
import { type Move, MOVES } from "./moves.ts";

export interface Destination {
  /** A mapping may give text that is no reference. */
  image: string;
  /** Absent for a mapping's. */
  move?: Move;
}

/** Where the image may have gone: by the mappings, then by the documented moves. A pinned image stays pinned. */
export function destinationsOf(image: ImageReference, mappings: Mapping[]): Destination[] {
  const isLatest = (image.tag ?? "latest") === "latest" && image.digest === undefined;
  const moves = MOVES.filter(({ oldPlace }) => oldPlace === "retired" || !isLatest);
  const by = (some: Mapping[]): string[] => mappedImages(image, some).map((text) => pinnedLike(image, text));
  return [
    ...by(mappings).map((text) => ({ image: text })),
    ...moves.flatMap((move) => by([move]).map((text) => ({ image: text, move }))),
  ];
}

function pinnedLike({ digest }: ImageReference, text: string): string {
  const target = parseReference(text);
  return target ? formatReference({ ...target, digest: target.digest ?? digest }) : text;
}
