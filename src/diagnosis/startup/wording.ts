import type { Cause } from "../../api/finding.ts";
import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { excerpt } from "../../text/excerpt.ts";
import { namesIn, type PlatformNames } from "../names.ts";
import type { Sign } from "../sign.ts";

/** One way of failing, which reads the same whether the kubelet reports it or a log does. */
export interface Wording extends Pick<Sign, "pattern" | "vague" | "deadly"> {
  cause: Cause;
  /** The words can mean nothing else, so that they confirm the cause when the kubelet says them. */
  certain?: boolean;
  /** Once confirmed, it does not pass by itself. */
  lasting?: boolean;
  summary(names: PlatformNames, match: RegExpExecArray): string;
  advice(names: PlatformNames, match: RegExpExecArray): string;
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
  wording: Wording,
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
export function readMessage(wordings: Wording[], message: string, evidence: ContainerEvidence): Diagnosis | undefined {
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

export function asSign(wording: Wording): Sign {
  const { pattern, vague, deadly } = wording;
  return { pattern, vague, deadly, explain: (match, evidence) => explain(wording, match, evidence, false) };
}
