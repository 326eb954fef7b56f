import type { Cause } from "../api/finding.ts";
import { about as configuration } from "./configuration/about.ts";
import { about as data } from "./data.ts";
import { about as dependencies } from "./dependencies/about.ts";
import { about as helm } from "./helm/about.ts";
import { about as image } from "./image/about.ts";
import { about as mesh } from "./mesh.ts";
import { about as node } from "./node/about.ts";
import { about as application } from "./otherwise.ts";
import { about as resources } from "./resources/about.ts";
import { about as startup } from "./startup/about.ts";

export interface About {
  signs: string;
  advice: string;
}

const FAMILIES = {
  Image: image,
  Helm: helm,
  Resources: resources,
  Configuration: { ...configuration, ...startup, ...mesh },
  "Dependencies and data": { ...dependencies, ...data },
  Node: node,
  Otherwise: application,
};

/** A cause with no entry does not compile. */
export const CATALOG: Record<Cause, About> = {
  ...FAMILIES.Image,
  ...FAMILIES.Helm,
  ...FAMILIES.Resources,
  ...FAMILIES.Configuration,
  ...FAMILIES["Dependencies and data"],
  ...FAMILIES.Node,
  ...FAMILIES.Otherwise,
};

export const CAUSES_PAGE = "docs/reference/causes.md";

const INTRODUCTION = `<!-- Generated from the about.ts files in src/diagnosis by \`npm run generate\`. Do not edit. -->

# Causes

Every finding names one of these causes, and its advice has your own names filled in. The kubelet's status and the pod's Events weigh more than a log, and a log's fatal line more than the noise before it.

- **Confirmed**: a source other than the container's own output agrees, such as the kubelet, the registry or the API. A repair needs such a cause, unless its remedy finds [its own proof](../guide/how-it-works.md#finding-the-cause).
- **Likely**: only the log says so, or the wording has more than one meaning.
- **Possible**: the signs fit, but would fit other causes too.`;

export function causesMarkdown(): string {
  const sections = Object.entries(FAMILIES).flatMap(([family, causes]) => [
    `## ${family}`,
    ...Object.entries<About>(causes).map(
      ([cause, { signs, advice }]) => `### ${cause}\n\n**Signs.** ${signs}\n\n**Advice.** ${advice}`,
    ),
  ]);
  return `${[INTRODUCTION, ...sections].join("\n\n")}\n`;
}
