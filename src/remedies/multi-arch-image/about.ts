import * as z from "zod";
import { textMatching } from "../../api/fields.ts";
import { mappingSchema, remedyConfig } from "../../api/remedies.ts";
import { CHANGE_IMAGES } from "../rights.ts";

const platform = textMatching(
  /^[a-z0-9]+\/[a-z0-9]+(\/v[0-9]+([.][0-9]+)?)?$/,
  32,
  "must be os/architecture or os/architecture/variant, such as linux/arm64 or linux/arm/v7",
);

export const about = {
  name: "multiArchImage" as const,
  config: remedyConfig(
    {
      onByDefault: true,
      description:
        "Repairs an image built for the wrong architecture, with a build of the same program that is proved to fit the nodes.",
    },
    {
      mappings: z
        .array(mappingSchema)
        .max(256)
        .default([])
        .describe("Replacements to try first. Only a mapping can lead to another registry, publisher or program."),
      platforms: z
        .array(platform)
        .max(16)
        .default([])
        .describe(
          "Platforms, such as linux/arm64, that a replacement must run on besides those of today's nodes. List those that an autoscaler may add.",
        ),
      versionDrift: z
        .enum(["None", "Patch", "Minor"])
        .default("Patch")
        .describe(
          "How much newer a replacement may be: None keeps the version, Patch allows 1.2.3 to 1.2.4, and Minor allows 1.2.3 to 1.3.0. Minor never applies to a workload with persistent volumes.",
        ),
      pinToNodes: z
        .boolean()
        .default(true)
        .describe(
          "Whether a workload may be kept, by node affinity, on the nodes whose architecture can run its image.",
        ),
    },
  ),
  rights: {
    reads: [
      {
        group: "",
        resources: ["persistentvolumeclaims"],
        verbs: ["get", "list"],
        reason: "Finds the volumes that tie a workload to its nodes.",
        risk: "Shows names and sizes.",
      },
      {
        group: "",
        resources: ["persistentvolumes"],
        verbs: ["get"],
        reason: "Reads a volume's node affinity before pinning.",
        risk: "Shows where data is stored.",
      },
    ],
    writes: CHANGE_IMAGES,
  },
  reasons: {
    NoCandidate: "No image passed, and the advice says what exists and why it was not taken.",
    StaleImage:
      "The tag now points to a good build, and either the pull policy `Always` will fetch it or the tag is `latest`.",
    NodeNotSelected: "The failing pod is on a node that its template does not select or tolerate.",
    TemplateChanged: "The template no longer has the failing pod's image or command.",
  },
};

declare module "../../api/remedies.ts" {
  interface Remedies {
    multiArchImage: typeof about;
  }
}
