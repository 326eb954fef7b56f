import { imagesOf, type PodImages } from "../evidence/images.ts";
import type { ImageReader, Platform } from "../model/image.ts";
import { withRuntimes } from "../workloads/nodes.ts";
import { mapAtOnce } from "../cli/at-once.ts";
import type { Progress } from "../cli/progress.ts";
import { groupsOf, remember } from "./memo.ts";
import { canonicalImage } from "./registries.ts";
import { type Suggestion, suggestFor } from "./replacement.ts";
import { type Surroundings } from "./surroundings.ts";
import type { Use } from "./use.ts";
import { breaks, type Verdict, verdictOn } from "./verdict.ts";

export const AT_ONCE = 4;

export interface Result {
  use: Use;
  verdict: Verdict;
  suggestion?: Suggestion;
}

export interface ScanTools {
  platform: Platform;
  surroundings: Surroundings;
  registries: { readerFor(pullSecrets: string[]): ImageReader };
  progress: Progress;
}

function accessIn({ surroundings, registries }: ScanTools): (use: Use) => Promise<PodImages> {
  const known = new Map<string, Promise<PodImages>>();
  return ({ holder: { target }, account }) =>
    remember(known, JSON.stringify([target.namespace, account]), () => {
      const metadata = { name: target.name, namespace: target.namespace };
      const spec = { ...account, serviceAccountName: account.serviceAccountName || undefined, containers: [] };
      return imagesOf(surroundings, registries, { apiVersion: "v1", kind: "Pod", metadata, spec });
    });
}

/** The items of one image go one after another, while its layers' file lists are still in the cache. */
async function byImage<T>(
  items: T[],
  useOf: (item: T) => Use,
  { title, progress }: { title: string; progress: Progress },
  work: (item: T) => Promise<void>,
): Promise<void> {
  const groups = groupsOf(items, (item) => canonicalImage(useOf(item).container.image));
  if (groups.length === 0) return;
  await progress.count(title, groups.length, (step) =>
    mapAtOnce(groups, AT_ONCE, (group) =>
      step(useOf(group[0]).container.image, async () => {
        for (const item of group) await work(item);
      }),
    ),
  );
}

/** Every verdict comes before any search for a replacement, which could use up a registry's quota. */
export async function scan(uses: Use[], tools: ScanTools): Promise<Result[]> {
  const { progress } = tools;
  const platform = withRuntimes(tools.platform, tools.surroundings.nodes);
  const accessOf = accessIn(tools);
  const results: Result[] = [];
  await byImage(
    uses,
    (use) => use,
    { title: "Checking images", progress },
    async (use) => {
      results.push({ use, verdict: await verdictOn(use, await accessOf(use), platform) });
    },
  );

  const searches = new Map<ImageReader, Map<string, Promise<Suggestion>>>();
  const broken = results.flatMap((result) => (breaks(result.verdict) ? [{ result, breakage: result.verdict }] : []));
  await byImage(
    broken,
    ({ result }) => result.use,
    { title: "Looking for replacements", progress },
    async ({ result, breakage }) => {
      const { container, launch, holder } = result.use;
      const { images } = await accessOf(result.use);
      const key = JSON.stringify([
        container.image,
        launch,
        holder.platforms,
        holder.rules,
        holder.hasPersistentVolumes,
      ]);
      const known = remember(searches, images, () => new Map<string, Promise<Suggestion>>());
      result.suggestion = await remember(known, key, () => suggestFor(result.use, breakage, images, platform));
    },
  );
  return results;
}
