// The report of a command that looks once, where the operator keeps a store.
import { type DiagnosedProblem, isWeak, type SavedAnalysis } from "../analysis/saved-files.ts";
import { CONFIDENCES } from "../api/finding.ts";
import { byRoot, correlate, type Correlated, correlationOf } from "../diagnosis/roots.ts";
import type { Report, ReportedFinding, Unchecked } from "../model/report.ts";
import { timestampOf } from "./store.ts";
import { type Draft, findingId } from "./finding.ts";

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

function itemOf(diagnosed: DiagnosedProblem): Correlated<ReportedFinding> {
  const { target, evidence, diagnosis, pods, nodes, listedOnly } = diagnosed;
  const { cause, confidence, summary, advice } = diagnosis;
  const { apiVersion, kind, namespace, name } = target;
  const container = evidence.container.name || undefined;
  const finding = reported(
    {
      id: findingId(target, `${container ?? ""}${evidence.logOnly ? summary : ""}`),
      target: { apiVersion, kind, namespace, name },
      container,
      cause,
      confidence,
      state: "NeedsHuman",
      summary,
      advice,
      pods,
      nodes: nodes.length > 0 ? nodes : undefined,
    },
    diagnosis.evidence,
  );
  return { finding, correlation: { ...correlationOf(diagnosis, evidence), isBlank: listedOnly || isWeak(diagnosed) } };
}

export function reportOfSaved({ diagnosed, unchecked }: SavedAnalysis): Report {
  return reportOf(diagnosed.map(itemOf), unchecked);
}
