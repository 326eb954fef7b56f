import type { Diagnosis } from "../model/diagnosis.ts";
import type { ContainerEvidence } from "../model/evidence.ts";

/** Pure. Undefined leaves the evidence to the next rule. */
export type Rule = (evidence: ContainerEvidence) => Diagnosis | undefined;
