import type { Platform } from "../model/image.ts";
import { formatPlatform } from "../registry/platform.ts";
import { formatReference } from "../registry/reference.ts";
import { describeAlternatives } from "./alternatives.ts";
import type { Rejection, Search } from "./search.ts";

/** Advice is shown in a policy's status, with up to 49 other findings. */
const MAX_OF_A_KIND = 3;
const LIST = new Intl.ListFormat("en-GB");

export async function noCandidateAdvice(search: Search): Promise<string> {
  const { container, required } = search.scope;
  const platforms = LIST.format(required.map(formatPlatform));
  return `No replacement for ${container.image} is proved for ${platforms}. ${await furtherAdvice(search)}`;
}

/** Says what exists, why it was not taken, and what a person can do. */
export async function furtherAdvice(search: Search): Promise<string> {
  const { image } = search.scope;
  const alternatives = await describeAlternatives(search);
  return [
    ...failedMappings(search),
    ...whatExists(search),
    ...alternatives,
    ...[...search.notes].slice(0, 2 * MAX_OF_A_KIND),
    `To name an image yourself, add {from: "${image.name}", to: "<image>"} to the policy's remedies.multiArchImage.mappings.`,
  ].join(" ");
}

export function failedMappings({ rejections }: Search): string[] {
  return rejections
    .filter(({ origin }) => origin === "mapping")
    .slice(0, MAX_OF_A_KIND)
    .map(({ image, why }) => `The mapping's target ${formatReference(image)} ${why}.`);
}

function whatExists({ rejections, scope }: Search): string[] {
  const found = rejections.filter(({ origin }) => origin !== "mapping");
  const hasArm64 = ({ offered }: Rejection): boolean => architecturesOf(offered).includes("arm64");
  const lacksArm = ({ offered }: Rejection): boolean => !architecturesOf(offered).includes("arm");
  const for64Bits = rejections.find((rejection) => hasArm64(rejection) && lacksArm(rejection));
  // Most boards that run a 32-bit system have a 64-bit processor.
  if (scope.platform.architecture === "arm" && for64Bits) {
    const others = found.filter(({ origin, offered }) => origin !== "movedTag" && !offered);
    return [`${builtFor(for64Bits)}; this node runs 32-bit arm: install a 64-bit OS.`, ...describe(others)];
  }
  // The diagnosis has already said what is wrong with the image itself.
  return describe(found.filter(({ origin, offered }) => origin !== "movedTag" || offered));
}

/** Near misses first: they claim the platform, so a person may be tempted to try them. */
function describe(rejections: Rejection[]): string[] {
  const nearMisses = rejections
    .filter(({ offered }) => !offered)
    .map(({ image, why }) => `${formatReference(image)} ${why}.`);
  const lacking = rejections.filter(({ offered }) => offered).map((rejection) => `${builtFor(rejection)}.`);
  return [...nearMisses, ...lacking].slice(0, MAX_OF_A_KIND);
}

function builtFor({ image, offered, why }: Rejection): string {
  const architectures = architecturesOf(offered).slice(0, 8);
  if (architectures.length === 0) return `${formatReference(image)} ${why}`;
  return `${formatReference(image)} is built for ${LIST.format(architectures)}`;
}

function architecturesOf(platforms: Platform[] = []): string[] {
  return [...new Set(platforms.filter(({ os }) => os === "linux").map(({ architecture }) => architecture))].toSorted();
}
