import { groupBy } from "../../model/group-by.ts";
import type { Collection, PodName } from "../collection.ts";

/** What is not stated matches anything. */
export function mayEqual(one: string | undefined, other: string | undefined): boolean {
  return !one || !other || one === other;
}

/** Finds things by the name of their pod, whether or not they state its namespace. */
export function finder<T extends PodName>(items: T[]): (name: PodName) => T[] {
  const byPod = groupBy(items, ({ pod }) => pod);
  return ({ namespace, pod }) => (byPod.get(pod) ?? []).filter((item) => mayEqual(item.namespace, namespace));
}

/** Finds the pods whose status is in the files. */
export function heldPods({ pods }: Collection): (name: PodName) => PodName[] {
  const held = pods.filter(({ status }) => status);
  return finder(held.map(({ metadata }) => ({ namespace: metadata.namespace, pod: metadata.name })));
}
