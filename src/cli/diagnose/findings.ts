import { CONFIDENCES } from "../../api/finding.ts";
import { byRoot, type Correlated, correlate } from "../../diagnosis/roots.ts";
import type { Report, ReportedFinding, Unchecked } from "../../model/report.ts";
import { timestampOf } from "../../findings/board.ts";
import type { Draft } from "../../findings/findings.ts";

/** One time for all, so that the order of findings does not depend on which was quicker. */
const STARTED_AT = Date.now();

export function reported(draft: Draft, evidence: string[] = []): ReportedFinding {
  const now = timestampOf(STARTED_AT);
  return { ...draft, evidence, firstSeen: now, lastTransitionTime: now };
}

function byImportance(a: ReportedFinding, b: ReportedFinding): number {
  const vagueness = ({ cause }: ReportedFinding): number => ["ApplicationError", "Unknown"].indexOf(cause);
  const doubt = ({ confidence }: ReportedFinding): number => CONFIDENCES.indexOf(confidence);
  return byRoot(a, b) || vagueness(a) - vagueness(b) || doubt(a) - doubt(b) || b.pods.failing - a.pods.failing;
}

/** A blank finding that a root explains has nothing to add to that root's list. */
export function reportOf(items: Correlated<ReportedFinding>[], unchecked: Unchecked[]): Report {
  const findings = correlate(items).filter(({ rootId }, index) => !rootId || !items[index]?.correlation?.isBlank);
  const distinct = new Map(unchecked.map((gap) => [`${gap.what} ${gap.why}`, gap]));
  return { findings: findings.toSorted(byImportance), unchecked: [...distinct.values()] };
}
