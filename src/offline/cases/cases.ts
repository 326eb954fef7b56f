import { refKey } from "../../kube/refs.ts";
import type { ContainerEvidence, NodeFacts, Part } from "../../model/evidence.ts";
import { groupBy } from "../../model/group-by.ts";
import { sanitizeLines } from "../../text/sanitize.ts";
import { containersOf } from "../../workloads/containers.ts";
import type { Collection } from "../collection.ts";
import { MAX_LOG_LINES } from "../limits.ts";
import type { SavedCase } from "../saved.ts";
import { eventsPart } from "./events.ts";
import { gatherSuspects } from "./gather-suspects.ts";
import { caseKey } from "./match-logs.ts";
import { nodeFinder } from "./nodes.ts";
import type { Suspect } from "./suspects.ts";
import { Targets } from "./targets.ts";

function evidenceOf(suspect: Suspect, node: Part<NodeFacts>): ContainerEvidence {
  const { pod, spec, role, status, target, log, standIn } = suspect;
  const { namespace = "", name, labels } = pod.metadata;
  const siblings = containersOf(pod).flatMap((each) => (each.spec === spec ? [] : [each.status]));
  // A row and an Event give no exit code, so one is made up for a crash of which there is more to read.
  const isMadeUp = standIn && (status.state?.terminated ?? status.lastState?.terminated)?.exitCode === 1;
  const isBlank = isMadeUp && isListedOnly(suspect);
  return {
    container: spec,
    role,
    status: isBlank
      ? { ...status, state: { waiting: status.state?.waiting ?? { reason: "Error" } }, lastState: {} }
      : status,
    log: log
      ? { state: "present", value: sanitizeLines(log.lines.join("\n")).slice(-MAX_LOG_LINES) }
      : { state: "notFetched", detail: "the files hold no log of this container" },
    node,
    image: { state: "notFetched" },
    helm: { state: "notFetched" },
    events: eventsPart(suspect.events),
    ...(isMadeUp && !isBlank && { logOnly: true }),
    ...(target.kind !== "Log" && { target }),
    ...(name && { pod: { namespace, name, labels, spec: pod.spec, siblings } }),
  };
}

/** The replica of which the files tell the most speaks for the others. */
function weightOf({ log, standIn, events }: Suspect): number {
  return (log ? 4 : 0) + (standIn ? 0 : 2) + (events.length > 0 ? 1 : 0);
}

function isListedOnly({ standIn, log }: Suspect): boolean {
  return standIn === "row" && !log;
}

function podCounts({ pods, rows }: Collection, targets: Targets): Map<string, number> {
  const all = [
    ...pods.map((pod) => ({ name: pod.metadata.name, target: targets.ofPod(pod) })),
    ...rows.map(({ namespace, pod }) => ({ name: pod, target: targets.ofName(namespace, pod) })),
  ];
  const groups = [...groupBy(all, ({ target }) => refKey(target))];
  return new Map(groups.map(([key, group]) => [key, new Set(group.map(({ name }) => name)).size]));
}

/** One case for each workload and failing container. */
export function casesOf(collection: Collection): SavedCase[] {
  const targets = new Targets(collection.owners);
  const nodeNamed = nodeFinder(collection.nodes);
  const totals = podCounts(collection, targets);
  const suspects = gatherSuspects(collection, targets);
  const explained = new Set(suspects.filter((each) => !isListedOnly(each)).map(({ target }) => refKey(target)));
  const telling = suspects.filter((each) => !isListedOnly(each) || !explained.has(refKey(each.target)));
  // Two logs that name no pod are two cases, even if their files have the same name.
  const keyOf = (each: Suspect): string => caseKey(each) + (each.target.kind === "Log" ? each.log?.file : "");

  return [...groupBy(telling, keyOf).values()].map((group) => {
    const best = group.reduce((one, other) => (weightOf(other) > weightOf(one) ? other : one));
    const failing = new Set(group.map(({ pod }) => pod.metadata.name)).size;
    return {
      target: best.target,
      evidence: evidenceOf(best, nodeNamed(best.pod.spec.nodeName)),
      pods: { failing, total: Math.max(failing, totals.get(refKey(best.target)) ?? 0) },
      nodes: [...new Set(group.flatMap(({ pod }) => pod.spec.nodeName || []))].sort(),
      ...(isListedOnly(best) && { listedOnly: true }),
    };
  });
}
