import { readFileSync } from "node:fs";
import { stringify } from "yaml";
import { CAUSES_PAGE, causesMarkdown } from "../src/diagnosis/catalog.ts";
import { crdOf, RESOURCES } from "./generated-crds.ts";
import { kustomizeRoles } from "./generated-kustomize.ts";
import { reasonsMarkdown, referenceMarkdown } from "./generated-reference.ts";
import { chartRules, rightsMarkdown } from "./generated-rights.ts";

const NOTICE = "Generated from src/api by `npm run generate`. Do not edit.";

export function yamlOf(document: object, notice = NOTICE): string {
  // Kubernetes reads YAML 1.1, where an unquoted `on` or `no` is a boolean.
  return `# ${notice}\n${stringify(document, { version: "1.1", aliasDuplicateObjects: false, lineWidth: 120 })}`;
}

/** The text of each generated file, by its path from the repository's root. */
export function generatedFiles(): Map<string, string> {
  const files = new Map(RESOURCES.map((resource) => [`crds/${resource.plural}.yaml`, yamlOf(crdOf(resource))]));
  const resources = RESOURCES.map(({ plural }) => `${plural}.yaml`);
  // Kustomize accepts this name, and `kubectl apply -f crds` skips it for having no extension.
  files.set(
    "crds/Kustomization",
    yamlOf({ apiVersion: "kustomize.config.k8s.io/v1beta1", kind: "Kustomization", resources }),
  );
  files.set("docs/reference/api.md", `<!-- ${NOTICE} -->\n\n${referenceMarkdown()}`);
  return files;
}

const REASONS_NOTICE =
  "Generated from src/api/reasons.ts and each remedy's reasons by `npm run generate`. Do not edit.";
const CHART = "charts/podmend";
const RIGHTS_NOTICE =
  "Generated from src/operator/rights.ts and each remedy's rights by `npm run generate`. Do not edit.";

/** The text of each generated file, by its path from the repository's root. A chart can read only its own folder. */
export function allGeneratedFiles(): Map<string, string> {
  const files = generatedFiles();
  for (const [path, text] of generatedFiles()) if (/^crds\/.*\.yaml$/.test(path)) files.set(`${CHART}/${path}`, text);
  for (const name of ["alerts.yaml", "dashboard.json"]) {
    files.set(`${CHART}/files/${name}`, readFileSync(new URL(`../config/monitoring/${name}`, import.meta.url), "utf8"));
  }
  return files
    .set("docs/reference/reasons.md", `<!-- ${REASONS_NOTICE} -->\n\n${reasonsMarkdown()}`)
    .set(CAUSES_PAGE, causesMarkdown())
    .set(`${CHART}/files/rbac.yaml`, yamlOf(chartRules(), RIGHTS_NOTICE))
    .set("config/operator/roles.yaml", kustomizeRoles())
    .set("docs/reference/rights.md", `<!-- ${RIGHTS_NOTICE} -->\n\n${rightsMarkdown()}`);
}
