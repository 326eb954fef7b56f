import type { ContainerRole } from "../model/evidence.ts";
import type { Container, PodSpec } from "../model/objects.ts";

export interface Restartable {
  spec: Container;
  role: ContainerRole;
  /** Absent where only the container is known. */
  pod?: { spec: PodSpec };
}

/** True for the default, and for the only policy that Deployments, StatefulSets and DaemonSets allow. */
export function isLongRunning(pod: Restartable["pod"]): boolean {
  return (pod?.spec.restartPolicy ?? "Always") === "Always";
}

/** The kubelet goes by the container's rules, then by its own policy, then by its pod's. Every rule's action restarts it. */
export function restartsAfter({ pod, spec, role }: Restartable, exitCode: number): boolean {
  if (role === "sidecar") return true;
  if (role === "init" && exitCode === 0) return false;
  const matchesRule = spec.restartPolicyRules?.some(
    ({ exitCodes: { operator, values = [] } = {} }) => operator === (values.includes(exitCode) ? "In" : "NotIn"),
  );
  const policy = spec.restartPolicy ?? pod?.spec.restartPolicy ?? "Always";
  return matchesRule === true || (policy !== "Never" && (policy !== "OnFailure" || exitCode !== 0));
}
