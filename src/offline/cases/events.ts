import type { Part, PodEvent } from "../../model/evidence.ts";
import { groupBy } from "../../model/group-by.ts";
import type { ObjectMeta } from "../../model/objects.ts";
import type { SavedEvent } from "../collection.ts";
import { MAX_EVENTS_PER_POD } from "../limits.ts";
import { mayEqual } from "./grouping.ts";

const NO_NEWS = /Schedul|SandboxChanged|SuccessfulAttachVolume|AddedInterface/;

export class EventIndex {
  private readonly byPod: Map<string, SavedEvent[]>;

  constructor(events: SavedEvent[]) {
    this.byPod = groupBy(
      events.toSorted((one, other) => one.time - other.time),
      ({ pod }) => pod,
    );
  }

  /** Oldest first. */
  of({ namespace, name, uid }: ObjectMeta): SavedEvent[] {
    const events = this.byPod.get(name) ?? [];
    return events
      .filter((event) => mayEqual(event.namespace, namespace) && mayEqual(event.uid, uid))
      .slice(-MAX_EVENTS_PER_POD);
  }
}

export function eventsPart(events: SavedEvent[]): Part<PodEvent[]> {
  if (events.length === 0) return { state: "notFetched", detail: "the files hold no Events of this pod" };
  return {
    state: "present",
    value: events.map(({ reason, message, container }) => ({ reason, message, ...(container && { container }) })),
  };
}

/** True when the kubelet's last word on a pod is a complaint. The scheduler's are over once the pod has a node. */
export function endsInWarning(events: SavedEvent[]): boolean {
  const told = events.filter(({ reason }) => !NO_NEWS.test(reason));
  const newest = told.at(-1)?.time;
  return told.some(({ isWarning, time }) => isWarning && time === newest);
}
