import type { Cause } from "../api/finding.ts";
import { configurationCauses } from "./configuration/about.ts";
import { dataCauses } from "./data.ts";
import { dependenciesCauses } from "./dependencies/about.ts";
import { helmCauses } from "./helm/about.ts";
import { imageCauses } from "./image/about.ts";
import { meshCauses } from "./mesh.ts";
import { nodeCauses } from "./node.ts";
import { otherwiseCauses } from "./otherwise.ts";
import { resourcesCauses } from "./resources.ts";
import type { CauseDescription } from "./rule.ts";
import { startupCauses } from "./startup.ts";

const FAMILIES = {
  Image: imageCauses,
  Helm: helmCauses,
  Resources: resourcesCauses,
  Configuration: { ...configurationCauses, ...startupCauses, ...meshCauses },
  "Dependencies and data": { ...dependenciesCauses, ...dataCauses },
  Node: nodeCauses,
  Otherwise: otherwiseCauses,
};

/** A cause with no entry does not compile. */
export const CATALOG: Record<Cause, CauseDescription> = {
  ...FAMILIES.Image,
  ...FAMILIES.Helm,
  ...FAMILIES.Resources,
  ...FAMILIES.Configuration,
  ...FAMILIES["Dependencies and data"],
  ...FAMILIES.Node,
  ...FAMILIES.Otherwise,
};

export const CAUSES_PAGE = "docs/reference/causes.md";

const INTRODUCTION = `<!-- Generated from the descriptions of causes in src/diagnosis by \`npm run generate\`. Do not edit. -->

# Causes

Every finding names one of these causes, and its advice has your own names filled in. The kubelet's status and the pod's Events weigh more than a log, and a log's fatal line more than the noise before it.

- **Confirmed**: a source other than the container's own output agrees, such as the kubelet, the registry or the API. A repair needs such a cause, unless its remedy finds [its own proof](../guide/how-it-works.md#finding-the-cause).
- **Likely**: only the log says so, or the wording has more than one meaning.
- **Possible**: the signs fit, but would fit other causes too.`;

export function causesMarkdown(): string {
  const sections = Object.entries(FAMILIES).flatMap(([family, causes]) => [
    `## ${family}`,
    ...Object.entries<CauseDescription>(causes).map(
      ([cause, { signs, advice }]) => `### ${cause}\n\n**Signs.** ${signs}\n\n**Advice.** ${advice}`,
    ),
  ]);
  return `${[INTRODUCTION, ...sections].join("\n\n")}\n`;
}
