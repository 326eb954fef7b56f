export type NodePlatform = "amd64" | "arm64" | "arm";

const ARM_32_BIT = ["arm/v7", "arm/v6", "arm/v5"];

/** The node's own platform, then those that containerd may fall back to, best first. An `arm` node is an ARMv7 one. */
export const PULLABLE: Record<NodePlatform, string[]> = {
  amd64: ["amd64", "386"],
  arm64: ["arm64", "arm/v8", ...ARM_32_BIT],
  arm: ARM_32_BIT,
};

/** The values of an ELF header's `e_machine` that the kernel runs. Like a Raspberry Pi, arm64 runs 32-bit Arm too. */
export const RUNNABLE_MACHINES: Record<NodePlatform, number[]> = { amd64: [62, 3], arm64: [183, 40], arm: [40] };

export function platformName({ architecture, variant }: { architecture: string; variant?: string }): string {
  if (architecture === "arm") return `arm/${variant ?? "v7"}`;
  const isBaseline = !variant || variant === (architecture === "arm64" ? "v8" : "v1");
  return isBaseline ? architecture : `${architecture}/${variant}`;
}
