// What is stored under a CRD, and whether the chart's version of it would keep all of that.
import type { KubeReader } from "../../kube/access.ts";
import { isStatus } from "../../kube/errors.ts";
import type { Refusal } from "../../model/plan.ts";
import { type Crd, collectionOf, listedVersion, type Schema, type Versioning } from "./crd.ts";
import { droppedField, prunedField } from "./pruning.ts";
import { clipped } from "./wording.ts";

export const MAX_EXAMINED_OBJECTS = 500;

export interface Contents {
  /** `unlisted` counts as `some`. */
  objects: "none" | "some" | "unlisted";
  /** A field that the chart's schema would prune, and whether an object was seen to have it. */
  loss?: { field: string; seen: boolean };
}

/** Without a webhook an object passes unconverted into the new storage version, whose schema prunes it too. */
function nextSchemas(crd: Crd, chart: Versioning | undefined): Schema[] {
  const converts = chart?.conversion?.strategy === "Webhook";
  return (chart?.versions ?? [])
    .filter(({ name, storage }) => name === listedVersion(crd)?.name || (storage && !converts))
    .flatMap(({ schema }) => schema?.openAPIV3Schema ?? []);
}

export async function contentsOf(kube: KubeReader, crd: Crd, chart?: Versioning): Promise<Contents> {
  const schemas = nextSchemas(crd, chart);
  const lossBy = (find: (schema: Schema) => string | undefined, seen: boolean): Contents["loss"] => {
    const field = schemas.map(find).find((found) => found !== undefined);
    return field === undefined ? undefined : { field, seen };
  };
  const current = (listedVersion(crd) ?? crd.spec.versions.find(({ storage }) => storage))?.schema?.openAPIV3Schema;
  // Objects that cannot be examined may hold whatever their schema allows.
  const possibleLoss = lossBy((schema) => droppedField(current ?? {}, schema), false);

  const collection = collectionOf(crd);
  if (!collection) return { objects: "unlisted", loss: possibleLoss };
  let examined = 0;
  try {
    for await (const object of kube.list(collection)) {
      const loss = lossBy((schema) => prunedField(object, schema), true);
      if (loss) return { objects: "some", loss };
      if (!possibleLoss || ++examined > MAX_EXAMINED_OBJECTS) return { objects: "some", loss: possibleLoss };
    }
  } catch (error) {
    // 500 is the answer when a conversion webhook is gone.
    if (isStatus(error, 403, 404, 500)) return { objects: "unlisted", loss: possibleLoss };
    throw error;
  }
  return { objects: examined > 0 ? "some" : "none" };
}

export function versionRefusal({ metadata, status }: Crd, chart: Versioning | undefined): Refusal | undefined {
  const lacking = status?.storedVersions?.filter((stored) => chart?.versions.every(({ name }) => name !== stored));
  if (!lacking?.length) return undefined;
  return {
    reason: "StoredVersions",
    advice: `CRD ${metadata.name} has stored objects as ${lacking.join(", ")}, which the chart's CRD lacks. Use a chart version that has it, or migrate the objects and remove it from the CRD's status.storedVersions.`,
  };
}

export function pruningRefusal({ metadata, spec }: Crd, { objects, loss }: Contents): Refusal | undefined {
  if (!loss) return undefined;
  const why =
    objects === "unlisted" ? `podmend cannot list ${spec.names.plural}.${spec.group}` : "there are too many to examine";
  const who = loss.seen ? "an object has it" : `objects may have it (${why})`;
  return {
    reason: "WouldPrune",
    advice: `The chart's schema for CRD ${metadata.name} lacks the field ${clipped(loss.field)}, and ${who}, so installing could erase data. Use a chart version that has the field, or remove it from the objects.`,
  };
}
