import type { Cause } from "../api/finding.ts";
import type { Diagnosis } from "../model/diagnosis.ts";
import type { ContainerEvidence } from "../model/evidence.ts";
import { excerpt } from "../text/excerpt.ts";
import { type Names, namesIn } from "./names.ts";

/** Pure. Undefined leaves the evidence to the next rule. */
export type Rule = (evidence: ContainerEvidence) => Diagnosis | undefined;

/** A wording in a log that points to a cause. Which line of the log counts is not its concern. */
export interface LogPattern {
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
export function logPatterns(
  explain: LogPattern["explain"],
  patterns: RegExp[],
  traits?: Pick<LogPattern, "vague" | "deadly">,
): LogPattern[] {
  return patterns.map((pattern) => ({ pattern, explain, ...traits }));
}

/** The most that log text alone can show. */
export function likely(cause: Diagnosis["cause"], summary: string, advice: string): Diagnosis {
  return { cause, confidence: "Likely", lasting: false, summary, advice };
}

/** One way of failing, which reads the same whether the kubelet reports it or a log does. */
export interface ErrorPattern extends Pick<LogPattern, "pattern" | "vague" | "deadly"> {
  cause: Cause;
  /** The words can mean nothing else, so that they confirm the cause when the kubelet says them. */
  certain?: boolean;
  /** Once confirmed, it does not pass by itself. */
  lasting?: boolean;
  summary(names: Names, match: RegExpExecArray): string;
  advice(names: Names, match: RegExpExecArray): string;
}

export const MAX_MESSAGE = 4096;
const FITS_AN_EXCERPT = 280;
const LEAD = 140;

/** Matches what any of them does, in upper or lower case. */
export function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), "i");
}

/** Runtimes wrap an error in many layers, so that the start of a long message says nothing. */
export function quoteAround(text: string, match: RegExpExecArray | null): string {
  if (!match || text.length <= FITS_AN_EXCERPT || match.index <= LEAD) return excerpt(text);
  return excerpt(text.slice(match.index - LEAD).replace(/^\S{0,100} /, ""));
}

function explain(
  wording: ErrorPattern,
  match: RegExpExecArray,
  evidence: ContainerEvidence,
  isConfirmed: boolean,
): Diagnosis {
  const names = namesIn(evidence);
  return {
    cause: wording.cause,
    confidence: isConfirmed ? "Confirmed" : "Likely",
    summary: wording.summary(names, match),
    advice: wording.advice(names, match),
    lasting: isConfirmed && wording.lasting === true,
  };
}

/** Reads a message of the kubelet or the runtime. The first wording that matches wins. */
export function readMessage(
  wordings: ErrorPattern[],
  message: string,
  evidence: ContainerEvidence,
): Diagnosis | undefined {
  const text = message.slice(0, MAX_MESSAGE);
  for (const wording of wordings) {
    const match = wording.pattern.exec(text);
    if (!match) continue;
    const isConfirmed = wording.certain === true && !evidence.logOnly;
    return { ...explain(wording, match, evidence, isConfirmed), evidence: [quoteAround(text, match)] };
  }
  return undefined;
}

export function unconfirmed(diagnosis: Diagnosis | undefined): Diagnosis | undefined {
  return diagnosis?.confidence === "Confirmed" ? { ...diagnosis, confidence: "Likely", lasting: false } : diagnosis;
}

export function asLogPattern(wording: ErrorPattern): LogPattern {
  const { pattern, vague, deadly } = wording;
  return { pattern, vague, deadly, explain: (match, evidence) => explain(wording, match, evidence, false) };
}
