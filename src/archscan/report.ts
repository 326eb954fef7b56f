import { CONFIDENCES } from "../api/finding.ts";
import { describeRef, refKey } from "../kube/refs.ts";
import type { Report, ReportedFinding, Unchecked } from "../model/report.ts";
import { findingId } from "../findings/findings.ts";
import { reported } from "../cli/diagnose/findings.ts";
import { plain } from "../cli/output.ts";
import { groupsOf } from "./memo.ts";
import { canonicalImage } from "./registries.ts";
import type { Result } from "./scan.ts";
import type { Use } from "./use.ts";
import { breaks } from "./verdict.ts";

/** The worst first. */
const VERDICTS = ["Mislabelled", "NoBuild", "Unchecked", "KeptOff", "Fine"] as const;
type Outcome = (typeof VERDICTS)[number];

export interface ScanFinding extends ReportedFinding {
  image: string;
  verdict: Outcome;
  replacement?: string;
  /** The workload and its container, for people. */
  usedBy: string;
  /** The file and line of the manifest. */
  source?: string;
  injector?: string;
}

export interface ScanReport extends Report {
  findings: ScanFinding[];
  unchecked: (Unchecked & { image?: string; usedBy?: string[] })[];
  /** Empty where they count as findings. */
  keptOff: ScanFinding[];
  fine: { image: string; usedBy: string[] }[];
  scanned: {
    platform: string;
    scope: string;
    workloads: number;
    /** Each image counts once, under the worst verdict of its containers. */
    images: Record<Outcome, number>;
  };
}

export interface ReportOptions {
  platform: string;
  scope: string;
  failOnKeptOff: boolean;
}

const SOME_WEBHOOK = "an admission webhook";

function describeUse({ holder, container, origin, injector = SOME_WEBHOOK }: Use): string {
  const notes = {
    template: [],
    outdated: ["in pods of an earlier revision"],
    injected: [`injected by ${injector}`],
  }[origin];
  const parts = [describeRef(holder.target), `container ${container.name}`, ...notes];
  return `${[...parts, ...(holder.pods === 0 ? ["with no pods"] : [])].join(", ")}${holder.source ? ` (${holder.source})` : ""}`;
}

function outcomeOf({ use, verdict }: Result): Outcome {
  return use.holder.keptOffBy ? "KeptOff" : verdict.kind;
}

function summaryOf({ use: { holder, container }, verdict }: Result, platform: string): string {
  let ofImage = "would run there";
  if (breaks(verdict)) ofImage = verdict.why;
  else if (verdict.kind === "Unchecked") ofImage = `was not checked: ${verdict.why}`;
  const rule = holder.keptOffBy ? `The ${holder.keptOffBy} keeps the pods off ${platform}. ` : "";
  return `${rule}${container.image} ${ofImage}`;
}

function findingOf(result: Result, platform: string): ScanFinding {
  const { use, verdict, suggestion } = result;
  const { holder, container, origin, injector } = use;
  const found = suggestion && "image" in suggestion ? suggestion : undefined;
  const advice = [
    found && `Use ${found.image}, which is proved for ${found.provedFor.join(" and ")}.`,
    suggestion?.advice,
    origin === "injected" &&
      breaks(verdict) &&
      `Change it in the settings of ${injector ?? SOME_WEBHOOK}, which injects it.`,
    origin === "outdated" && "The workload's template has moved on: let its rollout finish.",
    holder.keptOffBy && `To move the workload, allow ${platform} in that rule once all its images run there.`,
  ];
  const finding = reported(
    {
      id: findingId(holder.target, JSON.stringify([container, use.launch.command, use.launch.args, holder.source])),
      target: holder.target,
      container: container.name,
      cause: "WrongArchitecture",
      confidence: breaks(verdict) ? verdict.confidence : "Confirmed",
      state: found ? "Suggested" : "NeedsHuman",
      summary: summaryOf(result, platform),
      action:
        found && origin === "template" ? `set the image of container ${container.name} to ${found.image}` : undefined,
      advice: advice.filter(Boolean).join(" "),
      pods: { failing: holder.pods, total: holder.pods },
      reason: suggestion && "reason" in suggestion ? suggestion.reason : undefined,
      managedBy: holder.managedBy,
    },
    breaks(verdict) ? verdict.evidence : [],
  );
  const { image } = container;
  const extras = { replacement: found?.image, usedBy: describeUse(use), source: holder.source, injector };
  return { ...finding, image, verdict: outcomeOf(result), ...extras };
}

/** What surely breaks, then what hides it, then what has no replacement. An image's findings stay together. */
function worstFirst(findings: ScanFinding[]): ScanFinding[] {
  const rank = ({ verdict, confidence, replacement }: ScanFinding): string =>
    [
      Number(verdict === "KeptOff"),
      CONFIDENCES.indexOf(confidence),
      VERDICTS.indexOf(verdict),
      replacement ? 1 : 0,
    ].join("");
  return groupsOf(findings, (finding) => `${rank(finding)} ${canonicalImage(finding.image)}`)
    .toSorted((a, b) => rank(a[0]).localeCompare(rank(b[0])) || b.length - a.length)
    .flat();
}

/** JSON and YAML leave some control characters as they are, and they too end up on terminals. */
function harmless(report: ScanReport): ScanReport {
  return JSON.parse(JSON.stringify(report), (_key, value: unknown) =>
    typeof value === "string" ? plain(value) : value,
  ) as ScanReport;
}

export function reportOf(
  unordered: Result[],
  gaps: Unchecked[],
  { platform, scope, failOnKeptOff }: ReportOptions,
): ScanReport {
  const imageOf = ({ use }: Result): string => canonicalImage(use.container.image);
  const results = unordered
    .map((result) => ({ result, key: `${imageOf(result)} ${describeUse(result.use)}` }))
    .toSorted((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)))
    .map(({ result }) => result);
  const having = (...outcomes: Outcome[]): Result[] => results.filter((each) => outcomes.includes(outcomeOf(each)));
  const findingsOf = (some: Result[]): ScanFinding[] => worstFirst(some.map((each) => findingOf(each, platform)));
  const whyOf = ({ verdict }: Result): string => ("why" in verdict ? verdict.why : "");
  const listed = (group: [Result, ...Result[]]): { image: string; usedBy: string[] } => ({
    image: group[0].use.container.image,
    usedBy: group.map(({ use }) => describeUse(use)),
  });

  const images = { Mislabelled: 0, NoBuild: 0, Unchecked: 0, KeptOff: 0, Fine: 0 };
  for (const group of groupsOf(results, imageOf)) {
    const outcomes = new Set(group.map(outcomeOf));
    images[VERDICTS.find((verdict) => outcomes.has(verdict)) ?? "Unchecked"]++;
  }
  const keptOff = findingsOf(having("KeptOff"));
  const unread = groupsOf(having("Unchecked"), (each) => `${imageOf(each)} ${whyOf(each)}`).map((group) => ({
    what: `the image ${group[0].use.container.image || '""'}`,
    why: whyOf(group[0]),
    ...listed(group),
  }));
  return harmless({
    findings: [...findingsOf(having("Mislabelled", "NoBuild")), ...(failOnKeptOff ? keptOff : [])],
    unchecked: [...gaps, ...unread],
    keptOff: failOnKeptOff ? [] : keptOff,
    fine: groupsOf(having("Fine"), imageOf).map(listed),
    scanned: { platform, scope, workloads: new Set(results.map(({ use }) => refKey(use.holder.target))).size, images },
  });
}
