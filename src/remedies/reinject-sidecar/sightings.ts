// A bounded look at what pods were given under a container's name.
import { LRUCache } from "lru-cache";
import type { KubeReader } from "../../kube/access.ts";
import { selectorText } from "../../kube/selectors.ts";
import type { Labels, Pod } from "../../model/objects.ts";
import { containersOf, timeOf } from "../../workloads/containers.ts";
import { failingUntil } from "../../workloads/failures.ts";
import { barePod } from "../../workloads/kinds/pod.ts";
import { originOf } from "../../workloads/revisions.ts";
import { choicesOfPod } from "./choices.ts";
import { first } from "./first.ts";
import type { Injector } from "./injector.ts";

export interface Sighting {
  namespace: string;
  name: string;
  labels?: Labels;
  madeAt: number;
  image: string;
  choices: string[];
  /** Since when it has been ready without a crash, if it is. */
  soundSince?: number;
}

export const MAX_PODS_READ = 1000;
const SHARED_FOR_MS = 10_000;

/** An injector breaks many workloads at once, and they all ask the same. Keys begin with the injector's UID. */
const recentSightings = new LRUCache<string, Promise<Sighting[]>>({ max: 50, ttl: SHARED_FOR_MS, ttlAutopurge: true });

/** Only a container that no client wrote or changed says what the injector does. */
async function sightingIn(kube: KubeReader, pod: Pod, name: string): Promise<Sighting | undefined> {
  const container = containersOf(pod).find(({ spec }) => spec.name === name);
  if (!container) return undefined;
  if ((await originOf(kube, container, { chain: [pod], top: pod }, barePod(pod))) !== "injected") return undefined;
  const { spec, status } = container;
  const { running, terminated } = status.state ?? {};
  const isSound = status.ready && failingUntil(container, 0) === 0;
  return {
    namespace: pod.metadata.namespace ?? "",
    name: pod.metadata.name,
    labels: pod.metadata.labels,
    madeAt: timeOf(pod.metadata.creationTimestamp),
    image: spec.image,
    choices: choicesOfPod(pod, spec.image),
    soundSince: isSound ? timeOf(running?.startedAt ?? terminated?.finishedAt) : undefined,
  };
}

/** Of one namespace, or of all. */
export function sightingsOf(
  kube: KubeReader,
  { configuration, webhook }: Injector,
  container: string,
  namespace?: string,
): Promise<Sighting[]> {
  const labelSelector = selectorText(webhook.objectSelector ?? {});
  async function read(): Promise<Sighting[]> {
    const sightings: Sighting[] = [];
    const pods = kube.list<Pod>({ apiVersion: "v1", kind: "Pod", namespace }, { labelSelector });
    for await (const pod of first(MAX_PODS_READ, pods)) {
      const sighting = await sightingIn(kube, pod, container);
      if (sighting) sightings.push(sighting);
    }
    return sightings;
  }
  const key = JSON.stringify([configuration.metadata.uid, labelSelector, container, namespace]);
  const known = recentSightings.get(key);
  if (known) return known;
  const reading = read();
  recentSightings.set(key, reading);
  return reading;
}
