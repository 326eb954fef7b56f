import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import type { ImageFacts, Platform } from "../../model/image.ts";

export type ImageLookup =
  | { facts: ImageFacts; node: Platform; runtime?: string }
  /** `gap` goes into the diagnosis: it asks for the image, or says why there is none. */
  | { gap: Pick<Diagnosis, "wants" | "notProved"> };

export function lookUpImage({ image, node }: ContainerEvidence, namedFile?: string): ImageLookup {
  if (node.state !== "present") {
    const detail = node.state === "denied" ? `: ${node.detail}` : "";
    return { gap: { notProved: { message: `the node's platform is not known${detail}` } } };
  }
  switch (image.state) {
    case "notFetched":
      return { gap: { wants: [{ kind: "image", ...(namedFile && { namedFile }) }] } };
    case "absent":
      return { gap: { notProved: { message: "the image could not be looked up in its registry" } } };
    case "denied":
      return { gap: { notProved: { message: image.detail } } };
    case "present": {
      const { platform, runtime } = node.value;
      if (image.value.proved) return { facts: image.value.facts, node: platform, runtime };
      const { message, retryAfterMs } = image.value;
      return { gap: { notProved: { message, ...(retryAfterMs !== undefined && { retryAfterMs }) } } };
    }
  }
}
