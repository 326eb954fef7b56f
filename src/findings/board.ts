import { isDeepStrictEqual } from "node:util";
import type { Override } from "../analysis/problems.ts";
import type { Finding } from "../api/finding.ts";
import type { Correlation } from "../diagnosis/roots.ts";
import type { ObjectRef } from "../model/objects.ts";
import { type Draft, findingId } from "./findings.ts";

export interface Entry<F = Finding> {
  policy: string;
  finding: F;
  /** What may tie an open finding to others. */
  correlation?: Correlation;
}

export interface Sheet<F = Finding> {
  target: ObjectRef;
  entries: Entry<F>[];
  overrides: Override[];
}

export interface BoardListener {
  policyChanged(policy: string): void;
  findingPosted(target: ObjectRef, entry: Entry, before: Entry | undefined): void;
  targetCleared?(target: ObjectRef): void;
}

const MAX_TEXT_LENGTH = 1500;

export function clip(text: string, length = MAX_TEXT_LENGTH): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

export function timestampOf(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}

export function isOpen({ state }: Pick<Finding, "state">): boolean {
  return state !== "Fixed" && state !== "Mitigated";
}

function stamp(draft: Draft, before: Finding | undefined, now: string): Finding {
  const continues = before !== undefined && (isOpen(before) || !isOpen(draft));
  const finding: Finding = {
    ...draft,
    summary: clip(draft.summary),
    action: draft.action && clip(draft.action),
    advice: draft.advice && clip(draft.advice),
    firstSeen: draft.firstSeen ?? (continues ? before.firstSeen : now),
    lastTransitionTime: before?.state === draft.state ? before.lastTransitionTime : now,
  };
  // As it will come back from the API server, with no undefined fields, so that the two compare equal.
  return JSON.parse(JSON.stringify(finding)) as Finding;
}

/** Today's findings, for each target. */
export class Board {
  private readonly sheets = new Map<string, Sheet>();

  constructor(
    private readonly listener: BoardListener,
    private readonly now: () => number,
  ) {}

  /** Takes over what an earlier run of the operator reported, so that a restart tells nobody anything twice. */
  restore(key: string, entry: Entry): void {
    const sheet = this.sheets.get(key) ?? { target: entry.finding.target, entries: [], overrides: [] };
    this.sheets.set(key, { ...sheet, entries: [...sheet.entries, entry] });
  }

  /** Of one of the target's problems. */
  entry(key: string, problem: string): Entry | undefined {
    const sheet = this.sheets.get(key);
    const id = sheet && findingId(sheet.target, problem);
    return sheet?.entries.find(({ finding }) => finding.id === id);
  }

  post(key: string, { target, entries: drafts, overrides }: Sheet<Draft>): void {
    const old = this.sheets.get(key);
    const now = timestampOf(this.now());
    const before = (id: string): Entry | undefined => old?.entries.find(({ finding }) => finding.id === id);
    const entries = drafts.map(({ finding, ...entry }) => ({
      ...entry,
      finding: stamp(finding, before(finding.id)?.finding, now),
    }));
    if (entries.length + overrides.length === 0) this.sheets.delete(key);
    else this.sheets.set(key, { target, entries, overrides });
    if (entries.length === 0) this.listener.targetCleared?.(target);
    for (const entry of entries) this.listener.findingPosted(target, entry, before(entry.finding.id));
    const [was, is] = [
      [...(old?.entries ?? []), ...(old?.overrides ?? [])],
      [...entries, ...overrides],
    ];
    if (isDeepStrictEqual(was, is)) return;
    for (const policy of new Set([...was, ...is].map((item) => item.policy))) this.listener.policyChanged(policy);
  }

  keys(): string[] {
    return [...this.sheets.keys()];
  }

  entries(): Entry[] {
    return [...this.sheets.values()].flatMap(({ entries }) => entries);
  }

  /** The policies that handle failing pods which this one selects too. */
  overridersOf(policy: string): string[] {
    const overrides = [...this.sheets.values()].flatMap((sheet) => sheet.overrides);
    return [...new Set(overrides.filter((override) => override.policy === policy).map(({ by }) => by))].toSorted();
  }
}
