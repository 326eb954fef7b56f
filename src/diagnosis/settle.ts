import type { Diagnosis } from "../model/diagnosis.ts";
import type { ContainerEvidence, Lookup } from "../model/evidence.ts";
import { diagnose } from "./diagnose.ts";

export interface DiagnosedEvidence {
  evidence: ContainerEvidence;
  diagnosis: Diagnosis;
}

/** Diagnoses from the evidence at hand, and again after each kind of lookup that the rules ask for. */
export async function diagnoseWithLookups(
  start: ContainerEvidence,
  lookUp: (lookup: Lookup, evidence: ContainerEvidence) => Promise<Partial<ContainerEvidence>>,
): Promise<DiagnosedEvidence> {
  const asked = new Set<Lookup["kind"]>();
  for (let evidence = start; ; ) {
    const diagnosis = diagnose(evidence);
    const lookup = diagnosis.wants?.find(({ kind }) => !asked.has(kind));
    if (!lookup) return { evidence, diagnosis };
    asked.add(lookup.kind);
    evidence = { ...evidence, ...(await lookUp(lookup, evidence)) };
  }
}
