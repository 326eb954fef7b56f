import type { Cause } from "../api/finding.ts";
import type { Diagnosis } from "../model/diagnosis.ts";
import type { ContainerEvidence } from "../model/evidence.ts";
import { exitsImmediately } from "./configuration/settings.ts";
import { unexplainedHelmRun } from "./helm/index.ts";
import { endingOf, readLog } from "./log/ending.ts";
import { ownError, programBug, unknown } from "./otherwise.ts";
import { lateRules, LOG_PATTERNS, statusRules } from "./rule-order.ts";
import type { Rule } from "./rule.ts";

const TROUBLES_OF_ANY_CLIENT = new Set<Cause>(["DependencyUnavailable", "RBACForbidden", "CertificateInvalid"]);

/** The summary stays the same while the container fails the same way, since each change is a status write. */
export function diagnose(evidence: ContainerEvidence): Diagnosis {
  return firstAnswer([...statusRules, weighHelmLog, weighLog], evidence) ?? unknown(evidence);
}

/** The log's ending counts for more than what the status only suggests, and the noise before it for less. */
function weighLog(evidence: ContainerEvidence): Diagnosis | undefined {
  const ending = endingOf(evidence);
  const { cause, vague, hint } = readLog(LOG_PATTERNS, ending, evidence);
  const bug = programBug(evidence, ending);
  return (
    cause ??
    (bug ? undefined : vague) ??
    firstAnswer(lateRules, evidence) ??
    bug ??
    (ending.reason ? hint : undefined) ??
    exitsImmediately(evidence, ending) ??
    hint ??
    ownError(evidence, ending)
  );
}

/** Helm's log may hold values, so it is not quoted, and only trouble with the cluster itself is read from it. */
function weighHelmLog(evidence: ContainerEvidence): Diagnosis | undefined {
  const unexplained = unexplainedHelmRun(evidence);
  if (!unexplained) return undefined;
  const { cause } = readLog(LOG_PATTERNS, endingOf(evidence), evidence);
  if (!cause || !TROUBLES_OF_ANY_CLIENT.has(cause.cause)) return unexplained;
  const [quote = "", ...answers] = cause.evidence ?? [];
  return { ...cause, summary: cause.summary.replace(`: ${quote}`, ""), evidence: answers };
}

function firstAnswer(rules: Rule[], evidence: ContainerEvidence): Diagnosis | undefined {
  for (const rule of rules) {
    const diagnosis = rule(evidence);
    if (diagnosis) return diagnosis;
  }
  return undefined;
}
