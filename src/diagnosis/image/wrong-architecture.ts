import type { Confidence } from "../../api/finding.ts";
import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import type { ImageBuild, ImageFacts, Platform, ProgramFile } from "../../model/image.ts";
import { describeArchitecture, formatPlatform } from "../../registry/platform.ts";

export type Binary = Extract<ProgramFile, { format: "elf" }>;

const THIRTY_TWO_BIT_OF = new Map([
  ["arm64", "arm"],
  ["amd64", "386"],
]);
const MAX_PLATFORMS_NAMED = 8;

export function wrongArchitecture({ node }: ContainerEvidence, confidence: Confidence, summary: string): Diagnosis {
  const platform = node.state === "present" ? formatPlatform(node.value.platform) : "the node's platform";
  return {
    cause: "WrongArchitecture",
    confidence,
    summary,
    advice: `Use an image that is built for ${platform}, or keep the workload on nodes that this one is built for.`,
    lasting: confidence === "Confirmed",
  };
}

export function foreignBinary(chain: ProgramFile[], node: Platform): Binary | undefined {
  return chain.find((file): file is Binary => file.format === "elf" && file.architecture !== node.architecture);
}

/** Most 64-bit processors run their 32-bit forerunner's programs, but not all. */
export function usuallyRuns(binary: Binary, node: Platform): boolean {
  return THIRTY_TWO_BIT_OF.get(node.architecture) === binary.architecture;
}

/** "an x86-64 binary" */
export function describeBinary({ architecture }: Binary): string {
  const description = describeArchitecture(architecture);
  return `${/^[aeioux]/i.test(description) ? "an" : "a"} ${description} binary`;
}

export function describeMismatch(image: string, { labelled }: ImageBuild, binary: Binary, node: Platform): string {
  const fact = `${binary.path} in it is ${describeBinary(binary)}`;
  return labelled.architecture === node.architecture
    ? `${image} is listed for ${formatPlatform(labelled)}, but ${fact}`
    : `${image} is built for ${formatPlatform(labelled)} and ${fact}, but the node runs ${formatPlatform(node)}`;
}

export function describeOffer(image: string, { platforms }: ImageFacts, node: Platform): string {
  const offered = [...new Set(platforms.map(formatPlatform))].slice(0, MAX_PLATFORMS_NAMED);
  if (offered.length === 0) return `${image} has no build for ${formatPlatform(node)}`;
  return `${image} is built for ${new Intl.ListFormat("en-GB").format(offered)}, but the node runs ${formatPlatform(node)}`;
}
