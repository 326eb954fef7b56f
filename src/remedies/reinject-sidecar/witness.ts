// The second kind of evidence: the same injector has given newer pods another image, and it runs.
import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../model/objects.ts";
import { timeOf } from "../../workloads/containers.ts";
import { pickInjector } from "../../workloads/injectors.ts";
import type { RemedyContext } from "../remedy.ts";
import { choicesOfNamespace, choicesOfPod } from "./choices.ts";
import type { Injector } from "./injector.ts";
import { type Sighting, sightingsOf } from "./sightings.ts";

const MAX_NAMESPACES = 10;
/** A container that cannot even start is now and then reported ready for a moment. */
const SOUND_FOR_MS = 10_000;

/** The first of the pods that have had the newest pod's image ever since, if that is another image and one runs it. */
export function witnessAmong(newer: Sighting[], failingImage: string, now: number): Sighting | undefined {
  const latest = newer.reduce<Sighting | undefined>((a, b) => (a && a.madeAt >= b.madeAt ? a : b), undefined);
  if (!latest || latest.image === failingImage) return undefined;
  const lastOther = Math.max(0, ...newer.filter(({ image }) => image !== latest.image).map(({ madeAt }) => madeAt));
  const since = newer.filter(({ madeAt }) => madeAt > lastOther);
  if (!since.some(({ soundSince = Infinity }) => soundSince + SOUND_FOR_MS <= now)) return undefined;
  return since.toSorted((a, b) => a.madeAt - b.madeAt)[0];
}

async function namespacesOf({ kube }: RemedyContext, names: string[]): Promise<Map<string, KubeObject | undefined>> {
  const read = async (name: string) => [name, await kube.get({ apiVersion: "v1", kind: "Namespace", name })] as const;
  return new Map(await Promise.all([...new Set(names)].slice(0, MAX_NAMESPACES).map(read)));
}

export async function findWitness(
  context: RemedyContext,
  injector: Injector,
  now: number,
): Promise<Sighting | undefined> {
  const { kube, pod, policy } = context;
  const { name: container, image } = context.evidence.container;
  const home = pod.metadata.namespace ?? "";
  // The whole cluster is not searched just to offer the remedy.
  const places = policy.remedies.reinjectSidecar.enabled ? [home, undefined] : [home];
  const seen = await Promise.all(places.map((namespace) => sightingsOf(kube, injector, container, namespace)));
  const ownChoices = choicesOfPod(pod, image);
  const newer = seen
    .flat()
    .filter(
      ({ madeAt, choices }) =>
        madeAt > timeOf(pod.metadata.creationTimestamp) && isDeepStrictEqual(choices, ownChoices),
    )
    .toSorted((a, b) => b.madeAt - a.madeAt);
  if (newer.every((sighting) => sighting.image === image)) return undefined;

  const namespaces = await namespacesOf(context, [home, ...newer.map(({ namespace }) => namespace)]);
  const ownNamespace = namespaces.get(home);
  const isComparable = (sighting: Sighting): boolean => {
    const namespace = namespaces.get(sighting.namespace);
    if (!namespace || !ownNamespace) return false;
    const itsInjector = pickInjector(injector.configurations, {
      pod: { ...pod, metadata: { name: sighting.name, labels: sighting.labels } },
      container,
      namespaceLabels: namespace.metadata.labels ?? {},
    });
    return (
      itsInjector === injector.configuration &&
      isDeepStrictEqual(choicesOfNamespace(namespace, sighting.image), choicesOfNamespace(ownNamespace, image))
    );
  };
  return witnessAmong(newer.filter(isComparable), image, now);
}
