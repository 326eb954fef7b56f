import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { namesIn } from "../names.ts";
import { MAX_MESSAGE, quoteAround } from "../rule.ts";

interface Reference {
  of: "Secret" | "ConfigMap";
  name?: string;
  key?: string;
}

const NAME = String.raw`[a-z0-9][\w.-]{0,252}`;
const KIND = "(?<kind>secret|configmap|config)";
const PATTERNS = [
  String.raw`couldn't find key (?<key>[\w.-]{1,253}) in ${KIND} (?:${NAME}/)?(?<name>${NAME})`,
  String.raw`\b${KIND}s? \\{0,3}"(?<name>${NAME})\\{0,3}" not found`,
  String.raw`references non-existent ${KIND} key(?:: (?<key>[\w.-]{1,253}))?`,
].map((source) => new RegExp(source, "i"));

/** What the API says now. The kubelet's message may be minutes old. */
function isStillMissing({ reference }: ContainerEvidence, { key }: Reference): boolean | undefined {
  if (reference?.state === "absent") return true;
  if (reference?.state !== "present") return undefined;
  return key !== undefined && !reference.value.keys.includes(key);
}

function adviceFor(evidence: ContainerEvidence, { of, name, key }: Reference): string {
  const { namespace, workload } = namesIn(evidence);
  const otherwise = `or correct the reference in ${workload}, or mark it optional: true. The pod then starts by itself.`;
  if (key || !name) {
    return `Add the key with kubectl -n ${namespace} edit ${of.toLowerCase()} ${name ?? "NAME"}, ${otherwise}`;
  }
  const kind = of === "Secret" ? "secret generic" : "configmap";
  return `Create it (kubectl -n ${namespace} create ${kind} ${name}) or see why the tool that should has not, ${otherwise}`;
}

function explain(evidence: ContainerEvidence, reference: Reference, quote: string): Diagnosis {
  const { of, name, key } = reference;
  const object = name ? `${of} ${name}` : `a mounted ${of}`;
  const needed = key ? `the key ${key} in ${object}` : name ? object : `a key in ${object}`;
  const { container } = namesIn(evidence);
  const isMissing = name === undefined ? undefined : isStillMissing(evidence, reference);
  if (isMissing === false) {
    return {
      cause: "MissingConfigReference",
      confidence: "Possible",
      lasting: false,
      summary: `${container} waited for ${needed}, which exists by now`,
      advice: "The kubelet tries again by itself within a few minutes.",
      evidence: [quote],
    };
  }
  const isUnasked = (evidence.reference?.state ?? "notFetched") === "notFetched";
  return {
    cause: "MissingConfigReference",
    confidence: evidence.logOnly ? "Likely" : "Confirmed",
    // Whoever applied the workload may be about to create it.
    lasting: false,
    summary: `${container} needs ${needed}, which does not exist`,
    advice: adviceFor(evidence, reference),
    evidence: [quote, ...(isMissing ? [`the API confirms that ${needed} is missing`] : [])],
    ...(name && isUnasked && { wants: [{ kind: "reference", of, name }] }),
  };
}

/** Reads the kubelet's complaint about an environment variable or a volume. */
export function readMissingReference(message: string, evidence: ContainerEvidence): Diagnosis | undefined {
  const text = message.slice(0, MAX_MESSAGE);
  const match = PATTERNS.map((wording) => wording.exec(text)).find(Boolean);
  if (!match?.groups) return undefined;
  const { kind = "", name, key } = match.groups;
  const of = kind.toLowerCase() === "secret" ? "Secret" : "ConfigMap";
  return explain(evidence, { of, name, key }, quoteAround(text, match));
}
