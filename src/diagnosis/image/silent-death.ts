import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { diedAtOnce, lastRun, startError } from "../container-status.ts";
import { unknown } from "../unknown.ts";
import { badEntrypoint, defectOf } from "./bad-entrypoint.ts";
import { lookUpImage } from "./lookup.ts";
import { describeMismatch, foreignBinary, usuallyRuns, wrongArchitecture } from "./wrong-architecture.ts";

/** A container that dies at once, with no log or message to say why. The image can make a cause likely, but no more. */
export function silentDeath(evidence: ContainerEvidence): Diagnosis | undefined {
  const hasSpoken = evidence.log.state === "present" || Boolean(lastRun(evidence)?.message);
  if (hasSpoken || startError(evidence) || !diedAtOnce(evidence)) return undefined;
  const lookup = lookUpImage(evidence);
  if ("gap" in lookup) return { ...unknown(evidence), ...lookup.gap };

  const { image } = evidence.container;
  const { facts, node } = lookup;
  if (!facts.build) return undefined;
  const detail = evidence.log.state === "denied" ? ` (${evidence.log.detail})` : "";
  const notProved = { message: `the container's log could not be read${detail}, so no exec error was seen` };
  const binary = foreignBinary(facts.build.chain, node);
  if (binary && !usuallyRuns(binary, node)) {
    return { ...wrongArchitecture(evidence, "Likely", describeMismatch(image, facts.build, binary, node)), notProved };
  }
  const defect = defectOf(image, facts.build.chain);
  return defect && { ...badEntrypoint(defect, "Likely"), notProved };
}
