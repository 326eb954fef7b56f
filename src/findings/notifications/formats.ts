// Pure: a message as each service wants it. Log text is in it, so nothing may mention, link or format.
import type { Finding } from "../../api/finding.ts";
import type { Format } from "../../api/notifications.ts";
import { MAX_FINDINGS } from "../../api/policy.ts";
import { describeRef } from "../../kube/refs.ts";
import { clip, isOpen } from "../store.ts";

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
interface Detail {
  textLength: number;
  listed: number;
}

/** Slack's bound on a header. */
const MAX_TITLE_LENGTH = 150;

/** Only characters that mean nothing in Markdown or in an HTTP header. */
function titleOf({ groups, dryRun }: Message): string {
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
function textOf({ groups, policy }: Message, { textLength, listed }: Detail): string {
  const lines = groups.length === 1 ? linesOfGroup(groups.flat(), listed) : listOf(groups, listed);
  return [...lines, `More: kubectl get rpol ${policy} -o yaml`].map((line) => oneLine(line, textLength)).join("\n");
}

export interface Payload {
  headers: Record<string, string>;
  body: string;
  query?: Record<string, string>;
}

const ZERO_WIDTH_SPACE = "\u200b";
const SLACK_SECTION_LENGTH = 3000;
const DISCORD_CONTENT_LENGTH = 2000;
const DISCORD_SUPPRESS_EMBEDS = 1 << 2;
/** ntfy turns a message of 4096 bytes into an attachment. */
const NTFY_BYTES = 4000;

/** The least fits every service, however much escaping adds. */
const LEAST: Detail = { textLength: 60, listed: 1 };
const DETAILS: Detail[] = [
  { textLength: 1500, listed: 10 },
  { textLength: 600, listed: 10 },
  { textLength: 400, listed: 5 },
  { textLength: 150, listed: 3 },
];

/** Says less until it fits, since a cut after escaping could open what the escaping closed. */
function fitted(message: Message, wrap: (text: string) => string, fits: (text: string) => boolean): string {
  const written = (detail: Detail): string => wrap(defused(textOf(message, detail)));
  return DETAILS.map(written).find(fits) ?? written(LEAST);
}

/** The `@` of an image's digest stays as it is. */
function defused(text: string): string {
  return text
    .replaceAll("://", "[:]//")
    .replace(/\b(www)\./gi, "$1[.]")
    .replace(/@(?!sha\d+:)/g, `@${ZERO_WIDTH_SPACE}`);
}

function asJson(body: object): Payload {
  return { headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
}

function json(message: Message): Payload {
  const { id, time, policy, dryRun, groups } = message;
  // Each cause comes before any follower, so that the cut takes followers first.
  const findings = [...groups.flatMap((group) => group.slice(0, 1)), ...groups.flatMap((group) => group.slice(1))];
  return asJson({
    version: 1,
    id,
    time,
    policy,
    dryRun,
    type: groups.length > 1 ? "Digest" : "Change",
    title: titleOf(message),
    findings: findings.slice(0, MAX_FINDINGS),
    omitted: Math.max(0, findings.length - MAX_FINDINGS),
  });
}

function slack(message: Message): Payload {
  const escaped = (text: string): string =>
    text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const plain = (text: string): object => ({ type: "plain_text", text, emoji: false });
  const title = titleOf(message);
  return asJson({
    text: title,
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: "header", text: plain(title) },
      { type: "section", text: plain(fitted(message, escaped, ({ length }) => length <= SLACK_SECTION_LENGTH)) },
    ],
  });
}

function discord(message: Message): Payload {
  // Nothing is interpreted in a code block, and only a backtick can end one.
  const fenced = (text: string): string => `**${titleOf(message)}**\n\`\`\`\n${text.replaceAll("`", "'")}\n\`\`\``;
  const content = fitted(message, fenced, ({ length }) => length <= DISCORD_CONTENT_LENGTH);
  return {
    ...asJson({ content, allowed_mentions: { parse: [] }, flags: DISCORD_SUPPRESS_EMBEDS }),
    // Otherwise Discord answers before it knows whether it has kept the message.
    query: { wait: "true" },
  };
}

function ntfy(message: Message): Payload {
  // It has no markup unless asked, but a phone makes a link of a bare host name.
  const unlinked = (text: string): string => text.replace(/(?<=\S)\.(?=\p{L}{2})/gu, `${ZERO_WIDTH_SPACE}.`);
  const isGoodNews = !message.groups.flat().some(isOpen);
  return {
    headers: {
      "content-type": "text/plain; charset=utf-8",
      "x-title": titleOf(message),
      "x-tags": isGoodNews ? "white_check_mark" : "warning",
    },
    body: fitted(message, unlinked, (text) => Buffer.byteLength(text) <= NTFY_BYTES),
  };
}

const FORMS: Record<Format, (message: Message) => Payload> = { JSON: json, Slack: slack, Discord: discord, Ntfy: ntfy };

export function payloadOf(format: Format, message: Message): Payload {
  return FORMS[format](message);
}
