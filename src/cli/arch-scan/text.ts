import { listBlock, plain, row, type Terminal } from "../output.ts";
import { groupsOf } from "../../archscan/memo.ts";
import type { ScanFinding, ScanReport } from "../../archscan/report.ts";

const MAX_USERS_NAMED = 10;
const HEADINGS: Partial<Record<ScanFinding["verdict"], string>> = {
  Mislabelled: "Mislabelled",
  NoBuild: "No build",
  KeptOff: "Kept off",
};

function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

function someOf(users: string[]): string[] {
  const more = users.length - MAX_USERS_NAMED;
  return more > 1 ? [...users.slice(0, MAX_USERS_NAMED), `and ${more} more, which -o json lists`] : users;
}

function blocksOf(findings: ScanFinding[], colour: "red" | "yellow", terminal: Terminal): string[] {
  const { paint } = terminal;
  return groupsOf(findings, ({ summary, advice }) => `${summary} ${advice}`).map((group) => {
    const [{ verdict, confidence, image, summary, advice }] = group;
    const doubt = confidence === "Confirmed" ? "" : ` (${confidence})`;
    return [
      `${paint("bold", paint(colour, HEADINGS[verdict] ?? verdict))}${doubt}  ${plain(image)}`,
      ...row("Why", [summary], terminal),
      ...row("Fix", [advice], terminal),
      ...row("Used by", someOf(group.map(({ usedBy }) => usedBy)), terminal),
    ].join("\n");
  });
}

function closingCount({ scanned: { platform, scope, workloads, images }, unchecked, keptOff }: ScanReport): string {
  const total = Object.values(images).reduce((sum, each) => sum + each);
  const others = unchecked.filter(({ image }) => image === undefined).length;
  const verdicts = [
    `${images.Mislabelled} mislabelled`,
    `${images.NoBuild} with no build`,
    `${images.Unchecked} not checked`,
    ...(images.KeptOff > 0 ? [`${images.KeptOff} kept off`] : []),
    `${images.Fine} fine`,
  ];
  return [
    ...(keptOff.length > 0 ? ["What is kept off the platform fails the scan only with --fail-on-kept-off."] : []),
    plain(`Scanned ${scope} for ${platform}: ${count(workloads, "workload")}, ${count(total, "image")}.`),
    ...(total > 0 ? [`${verdicts.join(", ")}.`] : []),
    ...(others > 0 ? [`The scan is incomplete: ${count(others, "part")} of the input could not be checked.`] : []),
  ].join("\n");
}

export function scanText(report: ScanReport, terminal: Terminal): string {
  const gaps = report.unchecked.map(({ what, why, usedBy }) => ({
    what,
    why: usedBy ? `${why}. Used by ${someOf(usedBy).join("; ")}` : why,
  }));
  const blocks = [
    ...blocksOf(report.findings, "red", terminal),
    ...listBlock("Not checked", gaps, terminal),
    ...blocksOf(report.keptOff, "yellow", terminal),
    closingCount(report),
  ];
  return `${blocks.join("\n\n")}\n`;
}
