import type { Confidence } from "../../api/finding.ts";
import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence, PodEvent } from "../../model/evidence.ts";
import type { Probe } from "../../model/objects.ts";
import { excerpt } from "../../text/excerpt.ts";
import { cannotPull, failedByItself, lastLogLines, lastRun, ownEvents, wasStopped } from "../container-status.ts";
import { namesIn } from "../names.ts";
import { anyOf } from "../rule.ts";

type ProbeKind = "liveness" | "startup";

const KILL = /failed (liveness|startup) probe|container "[\w-]{1,63}" is unhealthy, it will be killed/i;
const FAILURE = /\b(liveness|startup) probe (?:failed|errored)/i;
const TOLD_TO_STOP = /\bSIG(?:TERM|QUIT)\b|signal:? ?"?(?:15|term)|(?:termination|shutdown|terminated|TERM) signal/i;
const LINES_SEARCHED = 15;
const LAST_WORDS = 2;
const GRACE_SECONDS = 30;

const UNREACHABLE = anyOf(
  /connection refused|ECONNREFUSED|no such host|ENOTFOUND|EAI_AGAIN|UnknownHost|no route to host|dial tcp|name or service not known/,
  /(?:could not|cannot|can't|unable to|failed to) (?:connect|resolve|reach)|waiting for .{0,60}(?:database|postgres|mysql|redis|mongo|kafka)/,
);
/** A probe only reports that a program in this state is not up. A longer probe would not help. */
const HELD_UP = anyOf(
  UNREACHABLE,
  /authentication failed|access denied for|is forbidden: |x509: |no matches for kind|could not find the requested resource/,
  /OutOfMemoryError(?<!OnOutOfMemoryError)|heap out of memory|no space left|too many open files|permission denied|read-only file system/,
  /address already in use|Envoy proxy is NOT ready|^panic: |\bfatal\b|^Traceback /,
);

interface Shown {
  kill?: PodEvent;
  failure?: PodEvent;
}

function probeEvents(evidence: ContainerEvidence): Shown {
  const { container, pod } = evidence;
  const isAlone = (pod?.spec.containers.length ?? 1) === 1 && evidence.role === "app";
  const isProbed = isAlone || container.livenessProbe !== undefined || container.startupProbe !== undefined;
  const events = ownEvents(evidence).filter((event) => {
    if (event.container !== undefined) return true;
    const named = /^Container ([\w-]{1,63}) failed /.exec(event.message)?.[1];
    return named === undefined || isAlone ? isProbed : named === container.name;
  });
  return {
    kill: events.find(({ message }) => KILL.test(message)),
    failure: events.find(({ message }) => FAILURE.test(message)),
  };
}

/** The seconds after which a container that never answers is killed. */
function allowance({ initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 }: Probe): number {
  return initialDelaySeconds + periodSeconds * failureThreshold;
}

function adviceFor(evidence: ContainerEvidence, kind: ProbeKind, failure = ""): string {
  const field = `${kind}Probe of ${namesIn(evidence).place}`;
  if (/statuscode: (?:40[0-5])|HTTP response to HTTPS|malformed HTTP|not found|no such file/i.test(failure)) {
    return `The probe itself seems wrong: correct the path, port, scheme or command in ${field}.`;
  }
  if (/statuscode: 5/.test(failure)) {
    return `The program answers that it is unhealthy, and its log should say why. Point ${field} at a check that does not depend on other services.`;
  }
  if (/deadline exceeded|timeout|timed out/i.test(failure)) {
    return `Raise timeoutSeconds and failureThreshold in ${field}, and check that a CPU limit does not starve the program.`;
  }
  const probe = evidence.container[`${kind}Probe`];
  const now = probe ? ` than about ${allowance(probe)} seconds` : "";
  const longer = kind === "startup" ? "raise its failureThreshold" : "add a startupProbe";
  return `Check that the program listens on the port in ${field}, and not on 127.0.0.1 alone. If it needs longer to start${now}, ${longer}.`;
}

function probeKill(evidence: ContainerEvidence, confidence: Confidence, { kill, failure }: Shown): Diagnosis {
  const named = KILL.exec(kill?.message ?? "")?.[1] ?? FAILURE.exec(failure?.message ?? "")?.[1];
  const isStartup = named ? named.toLowerCase() === "startup" : !evidence.container.livenessProbe;
  const kind = isStartup && (named || evidence.container.startupProbe) ? "startup" : "liveness";
  const exitCode = lastRun(evidence)?.exitCode;
  return {
    cause: "LivenessProbeKill",
    confidence,
    lasting: false,
    summary: `${namesIn(evidence).container} ${confidence === "Possible" ? "may be" : "is"} killed because its ${kind} probe fails`,
    advice: adviceFor(evidence, kind, failure?.message),
    evidence: [
      ...[failure, kill].flatMap((event) => (event ? [excerpt(event.message)] : [])),
      ...(exitCode === undefined ? [] : [`the last run ended with exit code ${exitCode}`]),
    ],
  };
}

function secondsRun(evidence: ContainerEvidence): number {
  const run = lastRun(evidence);
  return (Date.parse(run?.finishedAt ?? "") - Date.parse(run?.startedAt ?? "")) / 1000;
}

function logShows(evidence: ContainerEvidence, wording: RegExp, lines = LINES_SEARCHED): boolean {
  return lastLogLines(evidence, lines).some((line) => wording.test(line.slice(0, 1000)));
}

/** The Events blame a probe, the last run fits, and the log gives no deeper reason. */
export function killedByProbe(evidence: ContainerEvidence): Diagnosis | undefined {
  const run = lastRun(evidence);
  if (evidence.logOnly || !run || logShows(evidence, HELD_UP)) return undefined;
  const shown = probeEvents(evidence);
  if (!shown.kill && !shown.failure) return undefined;
  if (!wasStopped(evidence)) {
    return shown.kill && logShows(evidence, TOLD_TO_STOP) ? probeKill(evidence, "Likely", shown) : undefined;
  }
  const { startupProbe, livenessProbe } = evidence.container;
  const endedBeforeAnyProbe = secondsRun(evidence) < ((startupProbe ?? livenessProbe)?.initialDelaySeconds ?? 0);
  return probeKill(evidence, shown.kill && !endedBeforeAnyProbe ? "Confirmed" : "Likely", shown);
}

/** The program was still trying to reach something when a probe ended it, which is then the truer cause. */
export function killedWhileWaiting(evidence: ContainerEvidence): boolean {
  const { kill, failure } = probeEvents(evidence);
  const wasKilled = (kill ?? failure) !== undefined && lastRun(evidence)?.exitCode !== 0;
  return wasKilled && logShows(evidence, UNREACHABLE, LAST_WORDS);
}

/** For a log that explains nothing: a program may exit with any code when told to stop, and Events expire. */
export function perhapsKilledByProbe(evidence: ContainerEvidence): Diagnosis | undefined {
  if (evidence.logOnly || cannotPull(evidence) || killedWhileWaiting(evidence)) return undefined;
  if (failedByItself(evidence) && logShows(evidence, HELD_UP)) return undefined;
  const run = lastRun(evidence);
  const shown = probeEvents(evidence);
  if (shown.kill) return probeKill(evidence, "Likely", shown);
  if (shown.failure) return probeKill(evidence, wasStopped(evidence) ? "Likely" : "Possible", shown);

  const probe = evidence.container.startupProbe ?? evidence.container.livenessProbe;
  if (!probe || !run || !wasStopped(evidence)) return undefined;
  const period = probe.periodSeconds ?? 10;
  const overdue = secondsRun(evidence) - allowance(probe) - (run.exitCode === 137 ? GRACE_SECONDS : 0);
  const fits = run.exitCode === 143 || logShows(evidence, TOLD_TO_STOP) || Math.abs(overdue) <= period;
  return fits ? probeKill(evidence, "Possible", shown) : undefined;
}
