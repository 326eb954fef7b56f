import type { ImageReader, NodePlatform } from "../model/image.ts";
import { formatPlatform, parsePlatform, samePlatform } from "../registry/platform.ts";
import { parseReference } from "../registry/reference.ts";
import { failedMappings, noCandidateAdvice } from "../images/advice.ts";
import { firstReplacement } from "../images/candidates.ts";
import { meteredReader } from "../images/metered-reader.ts";
import { distinctPlatforms } from "../workloads/scheduling.ts";
import { Search, SearchStopped } from "../images/search.ts";
import type { Use } from "./use.ts";
import type { Breakage } from "./verdict.ts";

/** An image and the platforms that it is proved for, or the reason why there is none. */
export type Suggestion = { advice?: string } & ({ image: string; provedFor: string[] } | { reason: string });

/** With no nodes to go by, the image is taken to run today on what it is built for, amd64 before all. */
function platformsToKeep({ holder }: Use, { facts }: Breakage, target: NodePlatform): NodePlatform[] {
  const builtFor = facts.platforms.filter((each) => each.os === target.os && each.architecture !== target.architecture);
  const home = builtFor.find(({ architecture }) => architecture === "amd64") ?? builtFor[0];
  const today = holder.platforms.length > 0 ? holder.platforms : [home ?? target];
  const configured = holder.rules.platforms.flatMap((text) => parsePlatform(text) ?? []);
  return distinctPlatforms([...today, ...configured])
    .filter((each) => each.os === target.os && !samePlatform(each, target))
    .map((each) => holder.platforms.find((own) => samePlatform(own, each)) ?? { ...each, runtimes: target.runtimes });
}

/** The remedy's search: first for an image that also runs where the workload does today, then for the target alone. */
export async function suggestFor(
  use: Use,
  breakage: Breakage,
  images: ImageReader,
  platform: NodePlatform,
): Promise<Suggestion> {
  const { container, launch, holder } = use;
  const image = parseReference(container.image);
  if (!image) return { reason: "NoCandidate" };
  const scope = {
    container,
    image,
    failed: breakage.facts,
    launch,
    platform,
    rules: holder.rules,
    hasPersistentVolumes: holder.hasPersistentVolumes,
    retryAdvice: "Scan again later for a replacement.",
    images: meteredReader(images),
  };
  const others = platformsToKeep(use, breakage, platform);
  let search = new Search({ ...scope, required: [platform, ...others] });
  let caveat: string[] = [];
  try {
    let found = await firstReplacement(search);
    if (!found && others.length > 0) {
      caveat = [
        `It is not proved for ${others.map(formatPlatform).join(" or ")}, so switch to it only together with the nodes.`,
      ];
      search = new Search({ ...scope, required: [platform] });
      found = await firstReplacement(search);
    }
    if (!found) return { reason: "NoCandidate", advice: await noCandidateAdvice(search) };
    const advice = [...caveat, ...failedMappings(search)].join(" ") || undefined;
    return { image: found.image, provedFor: search.scope.required.map(formatPlatform), advice };
  } catch (error) {
    if (!(error instanceof SearchStopped)) throw error;
    return { reason: error.refusal.reason, advice: [...failedMappings(search), error.refusal.advice].join(" ") };
  }
}
