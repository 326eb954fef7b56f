// Read-only: from failing pods to a diagnosis, and on to a plan or the reason why there is none.
import { CONFIDENCES } from "../api/finding.ts";
import { type Correlation, correlationOf } from "../diagnosis/roots.ts";
import { notingDenials } from "../evidence/denials.ts";
import { showsStall } from "../evidence/events.ts";
import { isStarting } from "../workloads/failures.ts";
import { gapsOf } from "../evidence/gaps.ts";
import { isStatus } from "../kube/errors.ts";
import type { Diagnosis } from "../model/diagnosis.ts";
import type { Plan } from "../model/plan.ts";
import type { Unchecked } from "../model/report.ts";
import { REMEDIES } from "../remedies/index.ts";
import { type Hold, needsHuman } from "../repair/gates.ts";
import { findSource } from "../gitops/index.ts";
import type { Source } from "../gitops/source.ts";
import { type AssessTools, caseOf, type Question } from "./remedy-context.ts";
import { type Examination, examine } from "./collect-evidence.ts";
import { planFor } from "./planning.ts";

export type { AssessTools, Question };

interface Findings {
  diagnosis: Diagnosis;
  correlation: Correlation;
  /** The evidence that could not be had. */
  gaps: Unchecked[];
  /** The pod is only slow to start. */
  isBenign: boolean;
  /** Where the plan's change belongs, if another tool manages the workload. */
  source?: Source;
  /** In a dry run: the rights that carrying the plan out would lack, in words. */
  missingRights?: string;
}

export type Assessment = Findings & ({ plan: Plan; hold?: undefined } | { plan?: undefined; hold: Hold });

function isSlowStart({ evidence: { status, events } }: Examination): boolean {
  return isStarting(status) && !showsStall(events);
}

async function examineAndPlan(tools: AssessTools, question: Question): Promise<Assessment> {
  const examinations = await Promise.all(
    question.samples.map((sample) => examine(tools, question.workload.object, sample)),
  );
  const doubt = (found: Examination): number =>
    isSlowStart(found) ? CONFIDENCES.length : CONFIDENCES.indexOf(found.diagnosis.confidence);
  const surest = examinations.reduce((best, other) => (doubt(other) < doubt(best) ? other : best));
  const { diagnosis, evidence } = surest;
  const findings = {
    diagnosis,
    correlation: correlationOf(diagnosis, evidence),
    gaps: gapsOf(evidence),
    isBenign: isSlowStart(surest),
  };
  try {
    const result = await planFor(REMEDIES, question.policy, diagnosis, () => caseOf(tools, question, surest));
    if (!("steps" in result)) return { ...findings, hold: needsHuman(result) };
    return { ...findings, plan: result, source: await findSource(tools.kube, question.workload.object, result) };
  } catch (error) {
    if (!isStatus(error, 403)) throw error;
    const advice = `podmend could not plan a repair: ${error.message}. ${diagnosis.advice}`;
    return { ...findings, hold: needsHuman({ reason: "MissingPermission", advice }) };
  }
}

/** A refusal may be owed to what could not be read, unless it says so or no remedy was asked. */
function blaming(hold: Hold, denials: Set<string>): Hold {
  const [denial] = [...denials].filter((each) => !hold.advice.includes(each)).toSorted();
  if (!denial || ["NoRemedy", "RemedyDisabled", "MissingPermission"].includes(hold.reason)) return hold;
  return { ...hold, advice: `${hold.advice} A missing right may be the reason: ${denial}.` };
}

export async function assess(tools: AssessTools, question: Question): Promise<Assessment> {
  const denials = new Set<string>();
  const assessment = await examineAndPlan({ ...tools, kube: notingDenials(tools.kube, denials) }, question);
  const { gaps, hold } = assessment;
  const unsaid = [...denials].filter((denial) => !gaps.some(({ why }) => why.includes(denial))).toSorted();
  const allGaps = [...gaps, ...unsaid.map((why) => ({ what: "related objects", why }))];
  return hold ? { ...assessment, gaps: allGaps, hold: blaming(hold, denials) } : { ...assessment, gaps: allGaps };
}
