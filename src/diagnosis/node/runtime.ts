import type { PlatformNames } from "../names.ts";
import { anyOf, type Wording } from "../startup/wording.ts";

function readRuntimeLog({ node }: PlatformNames): string {
  return `Read the runtime's log on ${node} (journalctl -u containerd, crio or k3s), check that it and runc are up to date, and restart it.`;
}

export const runtimeWordings: Wording[] = [
  {
    cause: "NodeRuntime",
    pattern: anyOf(
      /nvidia-container-(?:cli|runtime)\S{0,8}:? .{0,200}(?:error|failed|no such file|not found)|(?:failed to|could not) (?:initialize|load) NVML|unresolvable CDI devices/,
      /no runtime for \\?"[\w-]{1,63}\\?" is configured|RuntimeHandler \\?"[\w-]{1,63}\\?" not supported|failed to find runtime handler|unknown (?:or invalid )?runtime name/,
    ),
    summary: ({ container }) => `the runtime or GPU driver that ${container} needs is not set up on the node`,
    advice: ({ node, workload }) =>
      `Install it on ${node} and add it to the container runtime's configuration, or correct runtimeClassName and the node selector of ${workload}.`,
  },
  {
    cause: "NodeRuntime",
    pattern: anyOf(
      /(?:pthread_create|clone3?)\b.{0,60}(?:Operation not permitted|EPERM)|can't initialize time|Fatal Python error: .{0,40}init_interp_main/,
      /(?:clock_gettime|monotonic clock|CLOCK_MONOTONIC|sleep: cannot read realtime clock).{0,60}(?:not permitted|failed)|seccomp.{0,60}(?:not supported|not enabled)/,
    ),
    summary: ({ image }) => `the node's seccomp filter refuses system calls that ${image} uses`,
    advice: ({ node }) =>
      `Update the container runtime, runc and libseccomp on ${node}. Until then, use a tag with an older base.`,
  },
  {
    cause: "NodeRuntime",
    pattern: anyOf(
      /unknown service runtime\.v1\w{0,8}\.\w{1,16}|CRI v1 (?:runtime|image) API is not implemented|container runtime is (?:down|not running)|PLEG is not healthy/,
      /(?:containerd|crio|dockershim|cri-dockerd|docker)\.sock\b.{0,80}(?:no such file|connection refused|not a socket)|Cannot connect to the Docker daemon|failed to get docker version/,
      /snapshotter cannot be enabled|failed to mount overlay|apparmor_parser.{0,60}(?:not found|no such file)|apparmor failed to apply profile|client version [\d.]{1,8} is too (?:old|new)/,
      /running with swap on is not supported|FATAL: kernel too old|is not a shared (?:or slave )?mount/,
    ),
    summary: () => "the node's container runtime is down, or not set up as needed",
    advice: (names) =>
      `Check that the runtime is installed, and that its socket is where it is expected. ${readRuntimeLog(names)}`,
  },
];

/** In a message of the runtime that nothing else explains. */
export const runtimeFault: Wording = {
  cause: "NodeRuntime",
  pattern: anyOf(
    /failed to reserve (?:container|sandbox) name|is already in use by container|name is reserved|context deadline exceeded|ttrpc: closed|failed to start shim|shim (?:disconnected|error)/,
    /runc did not terminate successfully|unable to retrieve OCI runtime error|can't get final child's PID|error running (?:\w{1,16} )?hook|running prestart hook|(?:read|write) init-p|bootstrap data to pipe/,
    /apparmor|seccomp|selinux|cannot start a stopped process|sandbox container .{0,100}is not running|namespace path: lstat|input\/output error|transport is closing|containerd-shim|unknown capability/,
    /exec: \\?"(?:runc|crun|runsc)\\?"|fork\/exec \S{0,200}\/(?:runc|crun)|error creating overlay mount|failed to mount rootfs/,
  ),
  summary: ({ container }) => `the node's container runtime fails to start ${container}`,
  advice: readRuntimeLog,
};

export const sandboxFault: Wording = {
  cause: "NodeRuntime",
  pattern: /sandbox/i,
  summary: () => "the node's container runtime cannot create the pod's sandbox",
  advice: readRuntimeLog,
};
