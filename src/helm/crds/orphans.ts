// Finds the CRDs that block an install, and every reason to leave them alone.
import type { KubeReader } from "../../kube/access.ts";
import type { ReleaseName } from "../../model/evidence.ts";
import { Refused } from "../../model/refused.ts";
import { belongsTo, marksOf } from "../marks.ts";
import { ownedCrdsInUse } from "../owned-crds.ts";
import type { ChartCrd } from "./chart-crds.ts";
import { checkNoLoss, checkStoredVersions, type Contents, contentsOf } from "./contents.ts";
import { type Crd, describeRelease, readCrd } from "./crd.ts";
import { checkMarkedRelease, checkNoController, checkNotInArgo, checkStoredManifests } from "./owners.ts";

const MAX_CRDS = 100;
const GATEWAY_API = /\.gateway\.networking\.(?:x-)?k8s\.io$/;

export interface OrphanedCrd {
  crd: Crd;
  objects: Contents["objects"];
  /** The chart's version of it was seen, and keeps the objects whole. */
  isChecked: boolean;
}

export interface ChartInstall {
  kube: KubeReader;
  release: ReleaseName;
  /** Empty where the chart cannot be read. */
  inChart: ChartCrd[];
}

/** The CRDs that exist without the release's marks. */
export interface Leftovers {
  crds: Crd[];
  /** Those of the Gateway API, which only a person may give away. */
  shared: string[];
}

export interface OrphanedCrds {
  /** By name. */
  orphans: OrphanedCrd[];
  /** CRDs that may have objects and carry the release's marks already, so that they share its fate. */
  owned: Crd[];
}

export const nameOf = ({ crd }: OrphanedCrd): string => crd.metadata.name;

export function checkNotGatewayApi(name: string, release: ReleaseName): void {
  if (!GATEWAY_API.test(name)) return;
  const advice = `CRD ${name} is part of the Gateway API, which every gateway in the cluster shares. Turn off the chart's copy, or decide that ${describeRelease(release)} is to own it and set Helm's ownership keys yourself.`;
  throw new Refused("GatewayAPI", advice);
}

/** Among those that the chart always renders, and the one that Helm has `named`. */
export async function leftoversOf({ kube, release, inChart }: ChartInstall, named: string[] = []): Promise<Leftovers> {
  const others = inChart.filter(({ unconditional }) => unconditional).map(({ name }) => name);
  const leftovers: Leftovers = { crds: [], shared: [] };
  // Those beyond the limit get their turn when Helm names them.
  for (const name of [...new Set([...named, ...others.toSorted()])].slice(0, MAX_CRDS).toSorted()) {
    const crd = await readCrd(kube, name);
    if (!crd || belongsTo(marksOf(crd), release)) continue;
    if (GATEWAY_API.test(name)) leftovers.shared.push(name);
    else leftovers.crds.push(crd);
  }
  return leftovers;
}

/** Refuses where any of them has an owner, or would lose data to the chart's version of it. */
export async function checkOrphans({ kube, release, inChart }: ChartInstall, crds: Crd[]): Promise<OrphanedCrds> {
  const names = crds.map(({ metadata }) => metadata.name);
  for (const crd of crds) checkNoController(crd);
  await checkMarkedRelease(kube, crds, release);
  await checkNotInArgo(kube, names);
  await checkStoredManifests(kube, names, release);

  const orphans: OrphanedCrd[] = [];
  for (const crd of crds) {
    // Where branches of a template define it differently, each of them has to keep the data.
    const definitions = inChart.filter(({ name }) => name === crd.metadata.name).map((each) => each.versioning());
    let objects: Contents["objects"] = "unlisted";
    for (const definition of definitions.length > 0 ? definitions : [undefined]) {
      const contents = await contentsOf(kube, crd, definition);
      checkStoredVersions(crd, definition);
      checkNoLoss(crd, contents);
      objects = contents.objects;
    }
    orphans.push({ crd, objects, isChecked: definitions.length > 0 && !definitions.includes(undefined) });
  }
  return { orphans, owned: await ownedCrdsInUse<Crd>(kube, release) };
}
