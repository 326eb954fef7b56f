import type { Container, PodSpec, Probe } from "../../model/objects.ts";
import { allContainers } from "../../workloads/containers.ts";

/** Failures that no wait ends. A file or socket that a probe's command misses may well be made later. */
const LASTING_FAILURES: [RegExp, string][] = [
  [/statuscode: 40[45]\b/, "asks for a path that the program does not serve"],
  [/statuscode: 40[013]\b/, "is turned away by the program"],
  [/HTTP response to HTTPS|malformed HTTP/i, "speaks another protocol than the program"],
  [/does not implement the grpc health protocol/i, "asks for a gRPC health service that the program lacks"],
  [
    /executable file not found|exec: \\?"[^"]{1,300}": (?:stat |permission denied)|command not found|\bsh: (?:\d{1,6}: )?\S{1,300}: not found/,
    "runs a command that the container lacks",
  ],
];

/** Completes "The probe …". Undefined where only trying can tell. */
export function faultOf(probe: Probe, container: Container, spec: PodSpec, failures: string[]): string | undefined {
  const port = (probe.httpGet ?? probe.tcpSocket ?? probe.grpc)?.port;
  const own = portsOf(container);
  // The containers of a pod share their ports.
  const ofPod = allContainers(spec).flatMap(portsOf);
  if (typeof port === "number" && own.length > 0 && !ofPod.includes(port)) {
    return `asks port ${port}, but the container declares only ${[...new Set(own)].slice(0, 8).join(", ")}`;
  }
  return LASTING_FAILURES.find(([wording]) => failures.some((failure) => wording.test(failure)))?.[1];
}

function portsOf({ ports = [] }: Container): number[] {
  return ports.map(({ containerPort }) => containerPort);
}
