import { basename } from "node:path";
import { refOf } from "../../kube/refs.ts";
import type { ObjectRef } from "../../model/objects.ts";
import type { Collection, SavedLog } from "../collection.ts";
import { isMachineMade, showsTrouble } from "../logs/trouble.ts";
import { finder, heldPods } from "./grouping.ts";
import { fits, isNamed, suspectOf } from "./match-logs.ts";
import { standIn, statesOfRow } from "./stand-ins.ts";
import type { Suspect } from "./suspects.ts";
import type { Targets } from "./targets.ts";

function targetOfLog({ owner, file, line }: SavedLog, targets: Targets): ObjectRef {
  const { namespace, pod, workload } = owner;
  if (pod) return targets.ofName(namespace, pod);
  if (!workload) return { apiVersion: "v1", kind: "Log", name: basename(file) + (line ? `:${line}` : "") };
  const apiVersion = workload.kind.endsWith("Job") ? "batch/v1" : "apps/v1";
  return refOf({ apiVersion, kind: workload.kind, metadata: { namespace, name: workload.name } });
}

/** The same for two pastes of one error. */
function lastComplaint({ lines }: SavedLog): string | undefined {
  return lines.findLast(showsTrouble)?.trim().replace(/\d+/g, "0");
}

/** Logs choose their container in this order: the surer it is whose they are, the sooner. */
function rankOf({ owner, isGiven, lines }: SavedLog): number {
  if (owner.image) return 2;
  if (isNamed(owner)) return 0;
  if (isGiven) return 1;
  return lines.some((line) => isMachineMade(line) && showsTrouble(line)) ? 3 : 4;
}

/** Gives each log to its failing container, and returns a suspect for each of the rest that deserves one. */
export function placeLogs(collection: Collection, known: Suspect[], targets: Targets): Suspect[] {
  const held = heldPods(collection);
  const rowsOf = finder(collection.rows);
  const complaints = new Set<string | undefined>();
  const ranked = collection.logs.map((log) => ({ log, rank: rankOf(log) })).sort((a, b) => a.rank - b.rank);

  return ranked.flatMap(({ log, rank }) => {
    const { namespace, pod, container, image } = log.owner;
    const suspect = suspectOf(log, known);
    // Healthy containers log errors too.
    if (!suspect && pod && held({ namespace, pod }).length > 0) return [];
    const complaint = lastComplaint(log);
    if (rank >= 2 && (complaint === undefined || complaints.has(complaint))) return [];
    // A run of the image elsewhere only stands in for a log that is missing.
    if (image && known.some((each) => each.log && fits(log.owner, each))) return [];
    complaints.add(complaint);

    // A row does not say which container fails, so the log of a named one is judged by itself.
    if (suspect && (suspect.spec.name !== "" || !container)) {
      if (!suspect.log || (complaint && !lastComplaint(suspect.log))) suspect.log = log;
      return [];
    }
    if (complaint === undefined && (!log.isGiven || pod)) return [];
    const rows = pod ? rowsOf({ namespace, pod }) : [];
    const row = rows.find(statesOfRow);
    if (!row && !log.isGiven && rows.some(({ status }) => status === "Completed")) return [];
    const target = suspect?.target ?? targetOfLog(log, targets);
    const owner = { ...log.owner, namespace: namespace ?? target.namespace };
    const states = row && statesOfRow(row);
    return [{ ...standIn({ owner, target, row, states, events: suspect?.events, basis: "log" }, targets), log }];
  });
}
