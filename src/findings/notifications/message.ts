// Pure: a message, and its words before any service's escaping.
import type { Finding } from "../../api/finding.ts";
import { describeRef } from "../../kube/refs.ts";
import { clip } from "../board.ts";

export interface Message {
  /** The same in each try. */
  id: string;
  time: string;
  policy: string;
  dryRun: boolean;
  /** One for each cause, and none empty. */
  groups: Finding[][];
}

/** How much is said. */
export interface Detail {
  textLength: number;
  listed: number;
}

/** Slack's bound on a header. */
const MAX_TITLE_LENGTH = 150;

/** Only characters that mean nothing in Markdown or in an HTTP header. */
export function titleOf({ groups, dryRun }: Message): string {
  const findings = groups.flat();
  const [lead] = findings;
  const more = findings.length > 1 ? ` and ${findings.length - 1} more` : "";
  const subject =
    lead && groups.length === 1
      ? `${lead.state}: ${describeRef(lead.target).slice(0, 80)}${more} (${lead.cause})`
      : `${findings.length} findings changed`;
  return `${dryRun ? "Dry run: " : ""}${subject}`
    .replace(/[^A-Za-z0-9 ./:()-]|(?<=:)[^ ]/g, " ")
    .slice(0, MAX_TITLE_LENGTH);
}

function oneLine(text: string, length: number): string {
  return clip(text.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, " ").replace(/[\p{Cf}\p{Cs}]/gu, ""), length);
}

function headline({ state, reason, target, container, cause }: Finding, others = 0): string {
  const where = `${describeRef(target)}${container ? `, container ${container}` : ""}`;
  return `${state}${reason ? ` (${reason})` : ""}: ${where}: ${cause}${others > 0 ? `, and ${others} more with it` : ""}`;
}

function listOf(groups: Finding[][], listed: number): string[] {
  const lines = groups.slice(0, listed).flatMap(([lead, ...rest]) => (lead ? `- ${headline(lead, rest.length)}` : []));
  const more = groups.slice(listed).flat().length;
  return more > 0 ? [...lines, `- and ${more} more`] : lines;
}

function linesOfGroup([lead, ...rest]: Finding[], listed: number): string[] {
  if (!lead) return [];
  const { confidence, summary, action, advice } = lead;
  const others = rest.map((finding) => [finding]);
  return [
    headline(lead),
    `${confidence}: ${summary}`,
    ...(action ? [`Repair: ${action}`] : []),
    ...(advice ? [`Advice: ${advice}`] : []),
    ...(rest.length > 0 ? ["For the same reason:", ...listOf(others, listed)] : []),
  ];
}

/** Users' text cannot begin a line, so it cannot pass for a line of podmend's. */
export function textOf({ groups, policy }: Message, { textLength, listed }: Detail): string {
  const lines = groups.length === 1 ? linesOfGroup(groups.flat(), listed) : listOf(groups, listed);
  return [...lines, `More: kubectl get rpol ${policy} -o yaml`].map((line) => oneLine(line, textLength)).join("\n");
}
