import { lastRun, startError } from "../container-status.ts";
import type { Rule } from "../rule.ts";
import { ranHelm } from "./helm-error.ts";
import { readLogAdvice } from "./run.ts";

/** Any other failure is reported with the last line of its log, which in a Helm run may hold values. */
export const unexplainedHelmRun: Rule = (evidence) => {
  const run = lastRun(evidence);
  const wouldBeQuoted = run && run.reason !== "OOMKilled" && evidence.log.state === "present" && !startError(evidence);
  if (!wouldBeQuoted || !ranHelm(evidence)) return undefined;
  return {
    cause: "Unknown",
    confidence: "Possible",
    lasting: false,
    summary: evidence.logOnly
      ? "Helm fails with an error that podmend does not know"
      : `container ${evidence.container.name} runs Helm, and exits with code ${run.exitCode}`,
    advice: `${readLogAdvice(evidence)} podmend does not quote them, since they may hold values.`,
  };
};
