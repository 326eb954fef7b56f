import type { PlatformNames } from "../names.ts";
import { anyOf, type Wording } from "../startup/wording.ts";

function checkNode({ node }: PlatformNames): string {
  return `Run podmend node-check on ${node}: it says what is missing, and how to turn it on there.`;
}

export function matchCgroupDrivers({ node }: PlatformNames): string {
  return `On ${node}, give the kubelet (cgroupDriver) and the runtime (SystemdCgroup = true in containerd's config.toml) the same cgroup driver, and restart both. podmend node-check there checks the cgroups themselves.`;
}

export const cgroupWordings: Wording[] = [
  {
    cause: "NodeCgroups",
    deadly: true,
    pattern: /(?:failed|unable) to find (memory|cpu|cpuset|pids) cgroup/i,
    summary: (_, [, controller]) => `the node's kernel does not offer the ${controller} cgroup controller`,
    advice: (names, [, controller]) =>
      controller === "memory"
        ? `Add cgroup_memory=1 cgroup_enable=memory to the kernel's command line (cmdline.txt on a Raspberry Pi) and reboot. ${checkNode(names)}`
        : `The controller is off, or held by cgroup v1 while v2 is mounted too. ${checkNode(names)}`,
  },
  {
    cause: "NodeCgroups",
    deadly: true,
    pattern:
      /cgroup driver.{0,60}(?:different from|does not match|mismatch)|expected cgroupsPath to be of format|cgroup-parent for systemd cgroup should be|did not receive slice as parent|systemd cgroup flag passed, but/i,
    summary: () => "the kubelet and the container runtime use different cgroup drivers",
    advice: matchCgroupDrivers,
  },
  {
    cause: "NodeCgroups",
    pattern: anyOf(
      /(?:missing (?:required |optional )?cgroups?|cgroup subsystems? not mounted|missing controllers|CGROUPS_[A-Z]{1,12}: missing|unhandled cgroup mode)/,
      /cgroups?:? (?:cgroup )?mountpoint does not exist|cannot find cgroup mount|no cgroup mount found|mountpoint for \w{1,16} not found|cgroup (?:is not|isn't) mounted/,
      /failed to (?:initialize top level QOS containers|get (?:the )?(?:kubelet's )?cgroup mounts?|evacuate root cgroup|build map of initial containers.{0,80}cgroup)/,
      /Failed to start ContainerManager.{0,300}(?:cgroup|kubepods|cpu\.|memory\.)|cannot enter cgroupv2|cgroup \[?\S{1,100} has some missing paths/,
      /not run on a host using cgroup v1|cgroup ?v[12] (?:is )?(?:not supported|unsupported|required)|(?:requires|does not support) cgroup ?v[12]|delegated cgroup v2 controllers/,
      /controller [`'"]\w{1,16}[`'"] is not available|failed to mount cgroup|Failed to create \S{1,100} control group/,
    ),
    summary: () => "the node's cgroups are not set up as Kubernetes needs them",
    advice: checkNode,
  },
  {
    cause: "NodeCgroups",
    pattern:
      /\/sys\/fs\/cgroup\/\S{0,600}['"]?:? (?:no such file or directory|invalid argument|operation not supported)|no such file or directory:? ['"]?\/sys\/fs\/cgroup|CgroupV[12]Subsystem\.getInstance|because "anyController" is null/i,
    summary: () => "a cgroup file that is needed does not exist on the node, or refuses its value",
    advice: (names) =>
      `A controller is off, or the program knows only the other version of cgroups. ${checkNode(names)}`,
  },
];

/** In a message of the runtime, any mention will do. */
export const cgroupRefusal: Wording = {
  cause: "NodeCgroups",
  pattern: /cgroup|cpu\.cfs_|memory\.(?:memsw|swap)|Unit \S{1,200}\.(?:slice|scope) (?:not found|already exists)/i,
  summary: ({ container }) => `the node's runtime cannot set up the cgroup of ${container}`,
  advice: checkNode,
};
