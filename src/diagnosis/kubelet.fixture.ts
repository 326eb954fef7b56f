import type { ContainerEvidence, PodEvent } from "../model/evidence.ts";
import { diagnose } from "./diagnose.ts";
import { crash } from "./log/crash.fixture.ts";

export function events(...messages: (string | Omit<PodEvent, "reason">)[]): Pick<ContainerEvidence, "events"> {
  const value = messages.map((it) => ({ reason: "Failed", ...(typeof it === "string" ? { message: it } : it) }));
  return { events: { state: "present", value } };
}

/** A container that has never run. */
export function waiting(reason: string, message?: string, more: Partial<ContainerEvidence> = {}): ContainerEvidence {
  const status = { name: "web", ready: false, restartCount: 0, state: { waiting: { reason, message } } };
  return crash("", { status, log: { state: "absent" }, ...more });
}

/** A container whose last run ended for this reason. */
export function ended(reason: string, exitCode: number, message?: string): ContainerEvidence {
  const evidence = crash("", {}, exitCode);
  return { ...evidence, status: { ...evidence.status, lastState: { terminated: { reason, exitCode, message } } } };
}

export function pasted(text: string): ContainerEvidence {
  return crash(text, { logOnly: true, container: { name: "", image: "" }, target: undefined, pod: undefined });
}

export function verdictOn(evidence: ContainerEvidence): string {
  const { confidence, cause } = diagnose(evidence);
  return `${confidence} ${cause}`;
}
