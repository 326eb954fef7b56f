import type { ContainerEvidence } from "../../model/evidence.ts";
import { containerInWorkload, namespaceOf, theContainer, theWorkload } from "../log/names.ts";

/** The user's own names as they stand in a sentence, with a plain word for each that is not known. */
export interface PlatformNames {
  /** "container web" */
  container: string;
  image: string;
  /** "Deployment store" */
  workload: string;
  /** "container web in Deployment store" */
  place: string;
  /** "node pi-1" */
  node: string;
  /** For a command, so "NAMESPACE" where it is not known. */
  namespace: string;
}

export function namesIn(evidence: ContainerEvidence): PlatformNames {
  const { container, pod, node } = evidence;
  const nodeName = (node.state === "present" && node.value.name) || pod?.spec.nodeName;
  return {
    container: theContainer(evidence),
    image: container.image || "the image",
    workload: theWorkload(evidence),
    place: containerInWorkload(evidence),
    node: nodeName ? `node ${nodeName}` : "the node",
    namespace: namespaceOf(evidence) || "NAMESPACE",
  };
}
