// Pure: which changes go into one message.
import type { Finding } from "../../api/finding.ts";
import type { Change } from "./outbox.ts";

/** Changes with one cause between them. The one that explains the others comes first. */
export type Group = Change[];

/** More unrelated changes at once are a storm. */
const MAX_SEPARATE = 5;

function causeOf({ id, rootId, related, remediation, state, summary }: Finding): string {
  // A finding under repair has no root, but those of one broken image have the same summary.
  return rootId ?? (remediation && !related ? `${state} ${summary}` : id);
}

function groupsOf(changes: Change[]): Group[] {
  const groups = new Map<string, Group>();
  for (const change of changes) {
    const key = causeOf(change.finding);
    const group = groups.get(key) ?? [];
    group.push(change);
    groups.set(key, group);
  }
  const follows = ({ finding }: Change): number => Number(finding.rootId !== undefined);
  return [...groups.values()].map((group) => group.toSorted((a, b) => follows(a) - follows(b)));
}

/** The oldest group alone, or all of them as a digest if there are more than may be sent one by one. */
export function nextGroups(changes: Change[], allowedMessages: number): Group[] {
  const groups = groupsOf(changes);
  if (groups.length <= Math.min(MAX_SEPARATE, allowedMessages)) return groups.slice(0, 1);
  return groups.toSorted((a, b) => b.length - a.length);
}
