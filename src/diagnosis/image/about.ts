import type { CauseFamily } from "../rule.ts";

export const imageCauses = {
  WrongArchitecture: {
    signs:
      "`exec format error`, a pull that finds no build for the node's platform, or an image that containerd does not unpack because its config names another. Confirmed by the kubelet's status, or by the program in the registry's copy of the image.",
    advice:
      "Use an image that is built for the node, or keep the workload on nodes that fit. The `multiArchImage` remedy does either.",
    sharedBy: "image",
    isWidespread: true,
  },
  UnsupportedHardware: {
    signs:
      "An illegal instruction (exit code 132), a demand for x86-64-v2, AVX or ARMv8.2, or an allocator that refuses the kernel's page size or address space.",
    advice: "Use a build for older processors, give a virtual machine its host's CPU type, or boot a kernel that fits.",
    sharedBy: "image",
  },
  BadEntrypoint: {
    signs:
      "The command, its interpreter or the file that it names is missing or not executable, or a script has no `#!` line or has Windows line endings.",
    advice: "Correct `command` and `args`, or the script in the image.",
  },
  LibcMismatch: {
    signs: "`GLIBC_2.34 not found`, a symbol that cannot be relocated, or a missing shared library or dynamic loader.",
    advice: "Build the program on the base that it runs on, or link it statically.",
    sharedBy: "image",
  },
  CorruptImageOnNode: {
    signs:
      "The runtime misses a layer, blob or snapshot, and the image's platforms in the registry do not explain that, or a library in the image is cut short.",
    advice: "Remove the node's copy with `crictl rmi`, delete the pod, and check the disk.",
    sharedBy: "node",
    isWidespread: true,
  },
  ImageNotFound: {
    signs:
      "The registry has no such tag or repository, the reference is not valid, or the image is not on the node and may never be pulled.",
    advice: "Correct the image's name or tag, or push it.",
    sharedBy: "image",
  },
  ImagePullDenied: {
    signs:
      "The registry refuses the pull. Mostly only Likely, since many registries say the same of a repository that does not exist.",
    advice: "Check the name, then the Secret in `imagePullSecrets`.",
    sharedBy: "pullCredentials",
  },
  RegistryUnavailable: {
    signs:
      "A pull meets a rate limit, a timeout, a server error, a failure of DNS or TLS, or the kubelet's own `registryPullQPS`.",
    advice: "Check the node's way to the registry. Against rate limits, pull with credentials or through a mirror.",
    sharedBy: "registry",
  },
} satisfies CauseFamily;
