// The user's own names, for summaries and advice. Any of them may be unknown.
import type { ContainerEvidence } from "../model/evidence.ts";

const PATH = /(?<![\w/:.\]-])\.?\/[\w.@+-][\w./@+-]{0,200}/g;
const SOURCE_FILE = /\.(?:go|py|rb|rs|c|cc|cpp|java|js|php|sh)$/;

export function theContainer({ container }: ContainerEvidence): string {
  return container.name ? `container ${container.name}` : "the container";
}

/** Where a person would make a change. */
export function theWorkload({ target, pod }: ContainerEvidence): string {
  if (target) return `${target.kind} ${target.name}`;
  return pod ? `Pod ${pod.name}` : "the workload";
}

export function containerInWorkload(evidence: ContainerEvidence): string {
  return evidence.target || evidence.pod
    ? `${theContainer(evidence)} in ${theWorkload(evidence)}`
    : theContainer(evidence);
}

export function namespaceOf({ pod, target }: ContainerEvidence): string | undefined {
  return pod?.namespace ?? target?.namespace;
}

export function kubectl(evidence: ContainerEvidence, command: string): string {
  const namespace = namespaceOf(evidence);
  return `kubectl ${namespace ? `-n ${namespace} ` : ""}${command}`;
}

/** Names the workload where it can, since the names of its pods come and go. */
export function logsCommand(evidence: ContainerEvidence): string {
  const { target, pod, container } = evidence;
  const followsOwner = target && ["Deployment", "StatefulSet", "DaemonSet", "Job"].includes(target.kind);
  const source = followsOwner ? `${target.kind.toLowerCase()}/${target.name}` : (pod?.name ?? "POD");
  return kubectl(evidence, `logs ${source}${container.name ? ` -c ${container.name}` : ""} --previous`);
}

/** The file that a line is about, rather than the script or source file that reports it. */
export function pathIn(line: string): string | undefined {
  return line
    .match(PATH)
    ?.map((path) => path.replace(/\.$/, ""))
    .findLast((path) => !SOURCE_FILE.test(path));
}

/** The name of the volume that holds a path. */
export function volumeAt({ container }: ContainerEvidence, path = ""): string | undefined {
  return (container.volumeMounts ?? [])
    .filter(({ mountPath }) => `${path}/`.startsWith(`${mountPath.replace(/\/$/, "")}/`))
    .sort((a, b) => b.mountPath.length - a.mountPath.length)[0]?.name;
}

/** The user's own names as they stand in a sentence, with a plain word for each that is not known. */
export interface Names {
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

export function namesIn(evidence: ContainerEvidence): Names {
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
