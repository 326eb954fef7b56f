import { objectsIn } from "../helm/manifests.ts";
import { deployedRelease, type ReleaseContent } from "../helm/releases.ts";
import type { ReleaseName } from "../model/evidence.ts";
import type { KubeObject } from "../model/objects.ts";
import type { FieldChange } from "../model/plan.ts";
import { fieldEquals } from "../plan/fields.ts";
import { mergeValues, settingsFor } from "./image-values.ts";
import { ifReadable } from "./reads.ts";
import type { Setting, Source, SourceQuery } from "./source.ts";

const CHART_WORD = /^\w[\w.+-]{0,127}$/;

export function releaseNameOf({ metadata: { annotations } }: KubeObject): ReleaseName | undefined {
  const [namespace, name] = ["namespace", "name"].map((key) => annotations?.[`meta.helm.sh/release-${key}`]);
  return namespace && name ? { namespace, name } : undefined;
}

/** The object as the release's manifest has it. */
export function renderedIn(manifest: string, release: ReleaseName, object: KubeObject): KubeObject | undefined {
  return objectsIn(manifest, [object.kind]).find(
    ({ metadata: { name, namespace } }) =>
      name === object.metadata.name && (namespace || release.namespace) === object.metadata.namespace,
  );
}

/** Values for all changes or none: half of a fix would be undone with the upgrade that makes it. */
function settingsOf(content: ReleaseContent, rendered: KubeObject, changes: FieldChange[]): Setting[] | undefined {
  const values = { values: mergeValues(content.defaults, content.config), appVersion: content.chart.appVersion };
  const each = changes.map((change) => {
    const { path, from, to, secret } = change;
    const isImage = path.at(-1) === "image" && typeof from === "string" && typeof to === "string" && !secret;
    return isImage && fieldEquals(rendered, change, "from") ? settingsFor(values, from, to) : undefined;
  });
  return each.every((settings) => settings !== undefined) ? each.flat() : undefined;
}

/** What the workload's release tells. No value of its own leaves this function: only keys, and parts of the new image. */
export async function readRelease(
  { kube, object, changes }: SourceQuery,
  storageNamespace?: string,
): Promise<(Pick<Source, "settings" | "chart" | "isFirstRevision"> & { isServerSide: boolean }) | undefined> {
  const release = releaseNameOf(object);
  if (!release) return undefined;
  const stored = { name: release.name, namespace: storageNamespace ?? release.namespace };
  const content = await ifReadable(() => deployedRelease(kube, stored));
  // Anyone may write the marks, so the release must name the workload too.
  const rendered = content && renderedIn(content.manifest, release, object);
  if (!content || !rendered) return undefined;
  const { name = "", version = "" } = content.chart;
  return {
    settings: settingsOf(content, rendered, changes),
    chart: CHART_WORD.test(name) && CHART_WORD.test(version) ? { name, version } : undefined,
    isFirstRevision: content.revision === 1 || undefined,
    isServerSide: content.isServerSide,
  };
}
