import type { Diagnosis } from "../model/diagnosis.ts";
import type { ContainerEvidence } from "../model/evidence.ts";
import { cannotPull, lastRun, pullError, startError } from "./container-status.ts";
import { endingOf, tellingLine, wasKilled } from "./log/ending.ts";
import { citing } from "./log/explain.ts";
import { quoting } from "./log/gist.ts";
import { kubectl, logsCommand, theContainer } from "./names.ts";

/** A failure that no rule explains, in the words of the kubelet or the container. */
export function unknown(evidence: ContainerEvidence): Diagnosis {
  if (cannotPull(evidence)) {
    return unexplained(
      `${evidence.container.image} cannot be pulled`,
      pullError(evidence),
      "Check the image's name and tag, the pod's pull secrets, and that the node can reach the registry.",
    );
  }
  const refusal = startError(evidence);
  const waiting = evidence.status.state?.waiting?.reason;
  if (!evidence.logOnly && (refusal || (!lastRun(evidence) && waiting !== "CrashLoopBackOff"))) {
    return unexplained(
      `${theContainer(evidence)} cannot be started`,
      refusal ?? waiting,
      `Read the pod's Events with ${kubectl(evidence, "describe pod")}.`,
    );
  }
  // With no pod behind it, the log may be that of a program that is doing well.
  if (evidence.logOnly && !evidence.target && !evidence.pod) {
    return unexplained(
      "the log shows no cause that podmend knows",
      tellingLine(endingOf(evidence)),
      "If the program does fail, pass the log of a run that ended (kubectl logs --previous), and add its pod with -f (kubectl describe pod).",
    );
  }
  const denied = evidence.log.state === "denied" ? ` podmend may not read it: ${evidence.log.detail}` : "";
  return unexplained(
    `${theContainer(evidence)} ${howItEnds(evidence)}`,
    // The line at which a process was killed says nothing, and differs every time.
    wasKilled(evidence) ? undefined : tellingLine(endingOf(evidence)),
    `Read its log with ${logsCommand(evidence)}.${denied}`,
  );
}

function howItEnds(evidence: ContainerEvidence): string {
  const run = lastRun(evidence);
  if (evidence.logOnly || !run) return "fails for a reason that podmend does not know";
  return run.reason === "OOMKilled" ? "is killed for lack of memory" : `exits with code ${run.exitCode}`;
}

function unexplained(statement: string, words: string | undefined, advice: string): Diagnosis {
  const summary = quoting(statement, words);
  return citing({ cause: "Unknown", confidence: "Possible", lasting: false, summary, advice }, words);
}
