import type { Diagnosis } from "../model/diagnosis.ts";
import type { ContainerEvidence } from "../model/evidence.ts";

/** A wording in a log that points to a cause. Which line of the log counts is not its concern. */
export interface Sign {
  /** Matched against one line of at most 1000 characters. Every repetition in it must be bounded. */
  pattern: RegExp;
  /** Set for a wording that many causes share, such as a bare "permission denied". Any other sign on the line wins. */
  vague?: boolean;
  /** Set for a wording that ends a program whatever level it is logged at, and wherever in the log's tail it stands. */
  deadly?: boolean;
  /** Undefined if the rest of the evidence rules the cause out. The line is added to `evidence` by the caller. */
  explain(match: RegExpExecArray, evidence: ContainerEvidence): Diagnosis | undefined;
}

/** One sign for each wording of the same trouble. */
export function signs(explain: Sign["explain"], patterns: RegExp[], traits?: Pick<Sign, "vague" | "deadly">): Sign[] {
  return patterns.map((pattern) => ({ pattern, explain, ...traits }));
}

/** The most that log text alone can show. */
export function likely(cause: Diagnosis["cause"], summary: string, advice: string): Diagnosis {
  return { cause, confidence: "Likely", lasting: false, summary, advice };
}
