import type { ObjectRef, Pod } from "../../model/objects.ts";
import { containersOf, type PodContainer } from "../../workloads/containers.ts";
import { failingContainers, isStarting } from "../../workloads/failures.ts";
import type { SavedEvent, SavedLog } from "../collection.ts";
import { endsInWarning } from "./events.ts";

const STABLE_FOR_MS = 60_000;

/** A failing container of one pod. */
export interface Suspect extends PodContainer {
  target: ObjectRef;
  events: SavedEvent[];
  log?: SavedLog;
  /** What its status rests on, where the files hold no object or description of the pod. */
  standIn?: "row" | "events" | "log";
}

/**
 * The newest time in a file is often the container's own last start, however long ago that was. So one that is
 * ready counts as between two crashes only if Events, which expire within hours, still tell of trouble.
 */
function mayHaveRecovered({ status }: PodContainer, events: SavedEvent[]): boolean {
  return status.ready && status.state?.running !== undefined && !events.some(({ isWarning }) => isWarning);
}

function stuckContainer(pod: Pod, events: SavedEvent[]): PodContainer[] {
  const next = containersOf(pod).find(({ status }) => !status.state?.terminated);
  const isStuck = next && isStarting(next.status) && !pod.metadata.deletionTimestamp && endsInWarning(events);
  return isStuck && pod.status?.phase !== "Failed" ? [next] : [];
}

export function troubledContainers(pod: Pod, events: SavedEvent[], now: number): PodContainer[] {
  const failing = failingContainers(pod, now, STABLE_FOR_MS).filter((each) => !mayHaveRecovered(each, events));
  return failing.length > 0 ? failing : stuckContainer(pod, events);
}
