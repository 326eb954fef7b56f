import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { excerpt } from "../../text/excerpt.ts";
import type { Sign } from "../sign.ts";
import { type Ending, isFailure, wasKilled } from "./ending.ts";
import { gist } from "./gist.ts";
import { byDepth, type Message } from "./messages.ts";
import { RETRY, SHRUG } from "./phrases.ts";

const SUBJECTS = /database|\bdb\b|postgres|mysql|redis|mongo|kafka|broker|etcd|vault|config|lease|\block\b|\btls\b/g;

/** At most one of these is set. */
export interface Reading {
  /** The cause that the log's ending gives. */
  cause?: Diagnosis;
  /** The same, from a wording that many causes share. */
  vague?: Diagnosis;
  /** A cause seen only in lines that may have nothing to do with the end. */
  hint?: Diagnosis;
}

export function readLog(signs: Sign[], ending: Ending, evidence: ContainerEvidence): Reading {
  const { reason, last, nearby, open, all } = ending;
  const find = (messages: Message[], wanted: (sign: Sign) => boolean): Diagnosis | undefined =>
    firstMatch(signs.filter(wanted), messages.flatMap(byDepth), evidence);
  const hintIn = (messages: Message[], wanted: (sign: Sign) => boolean): Reading | undefined => {
    const diagnosis = find(messages, wanted);
    return diagnosis && { hint: asPossible(diagnosis) };
  };

  const killed = wasKilled(evidence);
  const final = killed ? last.filter(({ level }) => level === "fatal") : last;
  // What follows a fatal line is its aftermath.
  const decisive = reason?.level === "fatal" ? [reason, ...final] : final;
  const cause = find(all, isDeadly) ?? find(decisive, isSpecific);
  if (cause) return { cause };

  const vague = find(decisive, isVague);
  const earlier = open.filter(({ lines }) => !SHRUG.test(lines[0] ?? ""));
  if (reason && final.includes(reason)) {
    // "Cannot connect" is said after a refused password too, so the error just before it may know better.
    const closer = vague && nearby.find((message) => sharesSubject(message, reason));
    const better = closer && find([closer], isSpecific);
    if (better) return { cause: better };
    if (vague) return { vague };
    // A line with no level that merely sounds like trouble does not outweigh the rest.
    const unretried = nearby.filter(({ lines }) => reason.level !== "fatal" || !RETRY.test(lines[0] ?? ""));
    const rest = reason.stated && !evidence.logOnly ? unretried : [...unretried, ...earlier];
    return hintIn(rest, isSpecific) ?? hintIn(rest.filter(isFailure), isVague) ?? {};
  }

  // Some programs stop right after a mere warning.
  const lastWords = !killed && earlier[0] === all[0] && find(earlier.slice(0, 1), isSpecific);
  if (lastWords) return { cause: asPossible(lastWords) };
  const complaints = earlier.filter(({ level }) => level !== "info");
  return (
    hintIn(earlier.filter(isFailure), isSpecific) ??
    hintIn(earlier, isSpecific) ??
    (vague ? { vague } : hintIn([...complaints, ...earlier.slice(0, 1)], isVague)) ??
    {}
  );
}

/** Adds a line of the log to what a diagnosis was read from. */
export function citing(diagnosis: Diagnosis, line: string | undefined): Diagnosis {
  const quote = excerpt(gist(line ?? ""));
  return quote ? { ...diagnosis, evidence: [...new Set([quote, ...(diagnosis.evidence ?? [])])] } : diagnosis;
}

/** Within a line the order of the signs decides, and between lines the order of the lines. */
function firstMatch(signs: Sign[], lines: string[], evidence: ContainerEvidence): Diagnosis | undefined {
  for (const line of new Set(lines)) {
    for (const sign of signs) {
      const match = sign.pattern.exec(line);
      const diagnosis = match && sign.explain(match, evidence);
      if (diagnosis) return citing(diagnosis, line);
    }
  }
  return undefined;
}

/** The API may agree that a thing is broken, but not that this is what stopped the program. */
function asPossible(diagnosis: Diagnosis): Diagnosis {
  return { ...diagnosis, confidence: "Possible", lasting: false };
}

function sharesSubject(one: Message, other: Message): boolean {
  const subjects = ({ lines }: Message): string[] =>
    gist(lines[0] ?? "")
      .toLowerCase()
      .match(SUBJECTS) ?? [];
  const known = new Set(subjects(one));
  return subjects(other).some((subject) => known.has(subject));
}

function isDeadly({ deadly }: Sign): boolean {
  return deadly === true;
}

function isSpecific({ vague }: Sign): boolean {
  return !vague;
}

function isVague({ vague }: Sign): boolean {
  return vague === true;
}
