import type { KubeReader } from "../kube/access.ts";
import { partOf } from "../kube/parts.ts";
import type { Part, PodEvent } from "../model/evidence.ts";
import type { KubeEvent, Pod } from "../model/objects.ts";
import { sanitizeLines } from "../text/sanitize.ts";
import { timeOf } from "../workloads/containers.ts";

const MAX_EVENTS_READ = 300;
const MAX_EVENTS_KEPT = 30;

export function readEvents(kube: KubeReader, { metadata: { namespace, uid } }: Pod): Promise<Part<PodEvent[]>> {
  return partOf(async () => {
    const events: KubeEvent[] = [];
    for await (const event of kube.list<KubeEvent>(
      { apiVersion: "v1", kind: "Event", namespace },
      { fieldSelector: `involvedObject.uid=${uid}` },
    )) {
      if (events.push(event) === MAX_EVENTS_READ) break;
    }
    const lastSeen = (event: KubeEvent): number =>
      timeOf(event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp);
    return events
      .toSorted((a, b) => lastSeen(a) - lastSeen(b))
      .slice(-MAX_EVENTS_KEPT)
      .map(({ reason = "", message = "", involvedObject }) => ({
        reason,
        message: sanitizeLines(message).join(" "),
        container: /\{(.+)\}$/.exec(involvedObject?.fieldPath ?? "")?.[1],
      }));
  });
}

/** For a pod that is still being created: false if the last news of it is a pull, which may just be slow. */
export function showsStall(events: Part<PodEvent[]> | undefined): boolean {
  const last =
    events?.state === "present"
      ? events.value.findLast(({ reason }) => /^(Failed|NetworkNotReady|Pull)/.test(reason))
      : undefined;
  return last !== undefined && !last.reason.startsWith("Pull") && last.reason !== "FailedScheduling";
}
