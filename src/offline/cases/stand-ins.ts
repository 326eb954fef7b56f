// Suspects for pods that the files mention but do not hold.
import type { ContainerStatus, ObjectRef, Pod } from "../../model/objects.ts";
import { containerNamed } from "../../workloads/containers.ts";
import type { LogOwner, PodRow, SavedEvent } from "../collection.ts";
import { endsInWarning } from "./events.ts";
import type { Suspect } from "./suspects.ts";
import type { Targets } from "./targets.ts";

type States = Pick<ContainerStatus, "state" | "lastState">;

const CRASHED: States = { state: { terminated: { exitCode: 1, reason: "Error" } } };
const CANNOT_START = /^(?:Err\w+|\w+BackOff|\w+Error|InvalidImageName|RegistryUnavailable|SignatureValidationFailed)$/;

/** Undefined for a row that shows no failure. */
export function statesOfRow({ status }: PodRow): States | undefined {
  const reason = status.replace(/^Init:/, "");
  if (reason === "OOMKilled") return { state: { terminated: { exitCode: 137, reason } } };
  if (reason === "CrashLoopBackOff") return { state: { waiting: { reason } }, lastState: CRASHED.state };
  if (/^(?:Error|StartError|ContainerCannotRun|ExitCode:\d+|Signal:\d+)$/.test(reason)) return CRASHED;
  return CANNOT_START.test(reason) && !reason.includes("Admission") ? { state: { waiting: { reason } } } : undefined;
}

/** Undefined where the Events show no failure, or one that has passed. */
export function statesOfEvents(events: SavedEvent[]): States | undefined {
  const last = (pattern: RegExp): number => events.findLastIndex(({ message }) => pattern.test(message));
  const started = events.findLastIndex(({ reason }) => reason === "Started");
  const waiting = (reason: string, at: number): States => ({
    state: { waiting: { reason, message: events[at]?.message.replace(/^Error: /, "") } },
  });
  const pull = last(/^Failed to pull image/);
  if (Math.max(pull, last(/^Back-off pulling image/)) > started) return waiting("ImagePullBackOff", pull);
  const refusal = events.findLastIndex(({ reason }) => reason === "Failed");
  if (refusal > started) {
    const isRuntime = /OCI runtime|containerd|failed to (?:create|start)/.test(events[refusal]?.message ?? "");
    return waiting(isRuntime ? "RunContainerError" : "CreateContainerConfigError", refusal);
  }
  if (last(/^Back-off restarting failed container|failed (?:liveness|startup) probe/) !== -1) {
    return { state: { waiting: { reason: "CrashLoopBackOff" } }, lastState: CRASHED.state };
  }
  const isStuck =
    started === -1 && endsInWarning(events.filter(({ reason }) => /^(?:Failed|Pull|Network)/.test(reason)));
  return isStuck ? waiting("ContainerCreating", -1) : undefined;
}

export interface Mention {
  owner: LogOwner;
  target: ObjectRef;
  basis: NonNullable<Suspect["standIn"]>;
  states?: States;
  row?: PodRow;
  events?: SavedEvent[];
}

export function standIn({ owner, target, basis, states, row, events = [] }: Mention, targets: Targets): Suspect {
  const template = targets.templateOf(target);
  const isInit = row?.status.startsWith("Init:") ?? false;
  const candidates = (isInit ? template?.initContainers : template?.containers) ?? [];
  const name = owner.container ?? (candidates.length === 1 ? candidates[0]?.name : undefined) ?? "";
  const spec = (template && containerNamed(template, name)) ?? { name, image: owner.image ?? "" };
  const pod: Pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { namespace: owner.namespace ?? target.namespace, name: owner.pod ?? "" },
    spec: { ...(template ?? { containers: [spec] }), nodeName: row?.node },
  };
  const role = isInit || template?.initContainers?.includes(spec) ? "init" : "app";
  const status = { name, ready: false, restartCount: row?.restarts ?? 0, ...(states ?? CRASHED) };
  return { pod, spec, role, status, target, events, standIn: basis };
}
