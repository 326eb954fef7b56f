import { refKey } from "../../kube/refs.ts";
import { groupBy } from "../../model/group-by.ts";
import type { Collection, PodName, PodRow } from "../collection.ts";
import { EventIndex } from "./events.ts";
import { finder, heldPods } from "./grouping.ts";
import { placeLogs } from "./place-logs.ts";
import { standIn, statesOfEvents, statesOfRow } from "./stand-ins.ts";
import { type Suspect, troubledContainers } from "./suspects.ts";
import type { Targets } from "./targets.ts";

/** A pod that is in the files twice counts once, as it was when it first showed the failure. */
function heldSuspects({ pods, now }: Collection, index: EventIndex, targets: Targets): Suspect[] {
  const suspects = pods.flatMap((pod) => {
    const events = index.of(pod.metadata);
    return troubledContainers(pod, events, now).map((each) => ({ ...each, events, target: targets.ofPod(pod) }));
  });
  const copies = groupBy(
    suspects,
    ({ pod: { metadata }, spec }) => `${metadata.namespace}/${metadata.name}/${spec.name}`,
  );
  return [...copies.values()].map(([first]) => first);
}

function mentionedSuspects(collection: Collection, index: EventIndex, targets: Targets): Suspect[] {
  const held = heldPods(collection);
  const rowsOf = finder(collection.rows);
  const mentionsOf = finder<PodName>([...collection.rows, ...collection.events]);
  const loggedAs = finder(collection.logs.map(({ owner: { namespace, pod = "" } }) => ({ namespace, pod })));
  // Events outlive their pods, so beside a list of the pods they add none.
  const hasPodList = collection.pods.length > 0 || collection.rows.length > 0;
  return [...collection.rows, ...(hasPodList ? [] : collection.events)].flatMap((mention) => {
    const mentions = mentionsOf(mention);
    if (held(mention).length > 0 || mentions[0] !== mention) return [];
    const { pod } = mention;
    const namespace = [...mentions, ...loggedAs(mention)].find((each) => each.namespace)?.namespace;
    const events = index.of({ namespace, name: pod });
    const rows = rowsOf(mention);
    const row: PodRow | undefined = rows.find(statesOfRow) ?? rows[0];
    const listed = row && statesOfRow(row);
    const mayFail = !row || listed || /^(?:ContainerCreating|Init:\d)/.test(row.status);
    const told = mayFail && !row?.status.endsWith("OOMKilled") ? statesOfEvents(events) : undefined;
    if (!listed && !told) return [];
    const owner = { namespace, pod, container: events.findLast((each) => each.isWarning && each.container)?.container };
    const target = targets.ofName(namespace, pod);
    return [standIn({ owner, target, row, events, states: told ?? listed, basis: told ? "events" : "row" }, targets)];
  });
}

/** Containers that are known to fail come first. */
export function gatherSuspects(collection: Collection, targets: Targets): Suspect[] {
  const index = new EventIndex(collection.events);
  const known = [...heldSuspects(collection, index, targets), ...mentionedSuspects(collection, index, targets)];
  const failing = new Set(known.map(({ target }) => refKey(target)));
  const rankOf = ({ target }: Suspect): number => (failing.has(refKey(target)) ? 0 : 1);
  return [...known, ...placeLogs(collection, known, targets)].sort((one, other) => rankOf(one) - rankOf(other));
}
