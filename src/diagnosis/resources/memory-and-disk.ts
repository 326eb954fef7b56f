import type { Confidence } from "../../api/finding.ts";
import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import type { Container } from "../../model/objects.ts";
import { excerpt } from "../../text/excerpt.ts";
import { lastRun, ownEvents } from "../container-status.ts";
import { type Names, namesIn } from "../names.ts";
import { anyOf, type ErrorPattern } from "../rule.ts";
import { killedWhileWaiting } from "./probe-kill.ts";

const EXIT_KILLED = 137;
const OOM_EVENT = /Memory cgroup out of memory|System OOM encountered|\bOOM-?kill/i;

function memoryLimit(container: Container): string | undefined {
  const limit = container.resources?.limits?.memory;
  return limit && excerpt(limit);
}

function raiseLimit({ place }: Names): string {
  return `Raise resources.limits.memory of ${place}, or make the program use less. A heap size such as -Xmx must leave room below the limit.`;
}

function outOfMemory(
  evidence: ContainerEvidence,
  confidence: Confidence,
  statement: string,
  shownBy: string,
): Diagnosis {
  const names = namesIn(evidence);
  const limit = memoryLimit(evidence.container);
  return {
    cause: "OutOfMemory",
    confidence,
    // One kill is no loop.
    lasting: false,
    summary: `${names.container} ${statement}${limit ? ` (its limit is ${limit})` : ""}`,
    advice: limit
      ? raiseLimit(names)
      : `Set or raise resources.requests.memory and resources.limits.memory of ${names.place}. With no limit, it is ${names.node} that ran out.`,
    evidence: [shownBy],
  };
}

export function oomKilled(evidence: ContainerEvidence): Diagnosis | undefined {
  const run = lastRun(evidence);
  if (run?.reason !== "OOMKilled") return undefined;
  const shownBy = `the last run ended as OOMKilled, with exit code ${run.exitCode}`;
  return outOfMemory(evidence, evidence.logOnly ? "Likely" : "Confirmed", "is killed for lack of memory", shownBy);
}

/** Runtimes miss an OOM kill when it hits a child process, or when the whole node runs out. */
export function killedWithoutReason(evidence: ContainerEvidence): Diagnosis | undefined {
  const run = lastRun(evidence);
  if (evidence.logOnly || run?.exitCode !== EXIT_KILLED || run.reason === "ContainerStatusUnknown") return undefined;
  if (killedWhileWaiting(evidence)) return undefined;
  const event = ownEvents(evidence).find(({ message }) => OOM_EVENT.test(message));
  if (event) return outOfMemory(evidence, "Likely", "is killed for lack of memory", excerpt(event.message));
  const shownBy = "the last run ended with exit code 137 (SIGKILL), and no reason is given";
  return outOfMemory(evidence, "Possible", "is killed, perhaps for lack of memory", shownBy);
}

/** In a message of the runtime. */
export const initOutOfMemory: ErrorPattern = {
  cause: "OutOfMemory",
  certain: true,
  pattern:
    /container init was OOM-killed|memory limit too low|minimum memory limit allowed|unable to set memory limit to \d{1,20} \(current usage|set memory limit \d{1,20} too low/i,
  summary: ({ container }) => `the memory limit of ${container} is too low for it even to start`,
  advice: ({ place }) =>
    `Raise resources.limits.memory of ${place}, and check its unit: 128m is less than a byte, 128Mi is meant.`,
};

function heap(pattern: RegExp, runtime: string, setting: string): ErrorPattern {
  return {
    cause: "HeapExhausted",
    deadly: true,
    pattern,
    summary: ({ container }) => `${runtime} in ${container} runs out of heap`,
    advice: ({ place }) =>
      `Raise ${setting} for ${place}, and resources.limits.memory with it. If it fills up at any size, look for a leak.`,
  };
}

export const memoryErrors: ErrorPattern[] = [
  heap(
    /JavaScript heap out of memory|Reached heap limit|Ineffective mark-compacts|Allocation failed - process out of memory|Fatal JavaScript (?:OOM|out of memory)|ERR_WORKER_OUT_OF_MEMORY|<--- Last few GCs --->/i,
    "Node.js",
    "--max-old-space-size in NODE_OPTIONS",
  ),
  // The JVM's own flags, such as -XX:+ExitOnOutOfMemoryError, are printed by healthy programs.
  heap(
    /\bOutOfMemoryError\b(?!:? (?:unable to create|CUDA))(?<!(?:cuda|torch)\.OutOfMemoryError)|Java heap space|GC overhead limit exceeded|Too small (?:maximum|initial) heap/,
    "the JVM",
    "-Xmx or -XX:MaxRAMPercentage (or the limit of the area that the error names)",
  ),
  heap(/Allowed memory size of \d{1,20} bytes exhausted/, "PHP", "memory_limit"),
  heap(/System\.OutOfMemoryException|GC heap initialization failed/, ".NET", "DOTNET_GCHeapHardLimit"),
  {
    cause: "OutOfMemory",
    pattern: anyOf(
      /runtime: (?:out of memory|cannot allocate)|insufficient memory for the Java Runtime|Could not reserve enough space for/,
      /Native memory allocation \(\w{1,16}\) failed|std::bad_alloc|memory allocation of \d{1,20} bytes failed|^(?:[\w.]{0,80}_Array)?MemoryError\b/,
      /Cannot allocate \d{1,20} bytes of memory|Memory cgroup out of memory|Perhaps out of memory\?|\bOOM[- ]?Killed\b|CUDA out of memory/,
    ),
    summary: ({ container }) => `${container} cannot get the memory that it asks for`,
    advice: raiseLimit,
  },
  {
    cause: "OutOfMemory",
    vague: true,
    pattern: /cannot allocate memory|\bENOMEM\b|\bout of memory\b|^Killed$|: {1,8}\d{1,8} Killed\b/i,
    summary: ({ container }) => `${container} seems to run out of memory`,
    advice: raiseLimit,
  },
];

/** In a message of the kubelet or the runtime, where it can only be the node's disk. */
export const nodeDiskFull: ErrorPattern = {
  cause: "DiskFull",
  certain: true,
  pattern: /no space left on device|disk quota exceeded|not enough space on the disk/i,
  summary: ({ container }) => `the node has no disk space left for ${container}`,
  advice: ({ node }) =>
    `On ${node}, look at df -h and df -i for the runtime's folder under /var/lib. Free space with crictl rmi --prune, or enlarge the disk.`,
};

export const volumeFull: ErrorPattern = {
  cause: "DiskFull",
  pattern: anyOf(
    /no space left on device|\bENOSPC\b|disk quota exceeded|\bEDQUOT\b|\bSQLITE_FULL\b|\b(?:disk|volume|file ?system) (?:is )?full\b|StorageFull/,
    /(?:not enough|insufficient|out of|no) (?:free |available )?(?:disk|storage) space|not enough (?:free )?space (?:on|in|left|available)/,
    /database space exceeded|flood[- ]stage (?:disk )?watermark|Operating system error number 28\b|\berrno:? 28\b|\(os error 28\)|Detected low-disk space/,
  ),
  summary: ({ container }) => `${container} has no space left where it writes`,
  advice: ({ place, namespace, node }) =>
    `If ${place} writes to a claim, raise its spec.resources.requests.storage (kubectl -n ${namespace} get pvc) or remove old data. Otherwise check an emptyDir's sizeLimit, and df -h and df -i on ${node}.`,
};
