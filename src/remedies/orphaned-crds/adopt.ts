import type { Crd } from "../../helm/crds/crd.ts";
import { nameOf, type OrphanedCrds } from "../../helm/crds/survey.ts";
import { describeCrds, describeRelease } from "../../helm/crds/wording.ts";
import {
  MANAGED_BY_LABEL,
  RELEASE_NAME_ANNOTATION,
  RELEASE_NAMESPACE_ANNOTATION,
  RESOURCE_POLICY_ANNOTATION,
} from "../../helm/marks.ts";
import { refOf } from "../../kube/refs.ts";
import type { ReleaseName } from "../../model/evidence.ts";
import type { FieldChange, PatchStep, Plan } from "../../model/plan.ts";
import { type Backup, backupsOf } from "./backup.ts";
import type { Install } from "./install.ts";
import { withProtection } from "./protection.ts";

/** A key that is right already is listed too, so that the write is off if anyone changes it meanwhile. */
function adoptionStep(crd: Crd, release: ReleaseName, backup?: Backup): PatchStep {
  const set = (map: "labels" | "annotations", key: string, to: string): FieldChange => {
    const from = crd.metadata[map]?.[key];
    return { path: ["metadata", map, key], ...(from !== undefined && { from }), to, permanent: true };
  };
  return {
    kind: "patch",
    target: refOf(crd),
    changes: [
      set("labels", MANAGED_BY_LABEL, "Helm"),
      set("annotations", RELEASE_NAME_ANNOTATION, release.name),
      set("annotations", RELEASE_NAMESPACE_ANNOTATION, release.namespace),
      set("annotations", RESOURCE_POLICY_ANNOTATION, "keep"),
    ],
    // Helm 4 fails on any field of another manager's that the chart sets differently.
    handTo: "helm",
    ...(backup && { backup: backup.packed.toString("base64") }),
  };
}

function describeUnchecked(names: string[], backups: Map<string, Backup>): string {
  if (names.length === 0) return "";
  const group = (isWhole: boolean | undefined, fate: string): string[] => {
    const some = names.filter((name) => backups.get(name)?.isWhole === isWhole);
    return some.length > 0 ? [`the objects of ${describeCrds(some, 40)} ${fate}`] : [];
  };
  const fates = [
    ...group(true, "are backed up first"),
    ...group(false, "cannot be listed for a backup"),
    ...group(undefined, "do not fit in a backup"),
  ];
  return ` (the chart's schema was not checked; ${fates.join("; ")})`;
}

export async function adoption(
  install: Install,
  { orphans, owned }: OrphanedCrds,
): Promise<Pick<Plan, "action" | "steps">> {
  const inUse = orphans.filter(({ objects }) => objects !== "none");
  const unchecked = inUse.filter(({ isChecked }) => !isChecked);
  const backups = await backupsOf(
    install.context.kube,
    unchecked.map(({ crd }) => crd),
    owned,
  );
  const adopt = `adopt ${describeCrds(orphans.map(nameOf), 380)} into ${describeRelease(install.release)}`;
  return await withProtection(install, [...inUse.map(({ crd }) => crd), ...owned], {
    action: adopt + describeUnchecked(unchecked.map(nameOf), backups),
    steps: orphans.map(({ crd }) => adoptionStep(crd, install.release, backups.get(crd.metadata.name))),
  });
}
