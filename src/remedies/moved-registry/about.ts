import * as z from "zod";
import { mappingSchema, remedyConfig } from "../../api/remedies.ts";
import { CHANGE_IMAGES } from "../rights.ts";

export const about = {
  name: "movedRegistry" as const,
  config: remedyConfig(
    { description: "Switches an image that is gone from a registry that moved to the same tag at its new place." },
    {
      mappings: z.array(mappingSchema).max(256).default([]).describe("Moves to try before those that podmend knows."),
    },
  ),
  rights: { reads: [], writes: CHANGE_IMAGES },
  reasons: {
    NotAtNewPlace: "No new place has the tag, the digest or a platform, or lets the pod pull it.",
  },
};

declare module "../../api/remedies.ts" {
  interface Remedies {
    movedRegistry: typeof about;
  }
}
