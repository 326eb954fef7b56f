import { failedMappings, furtherAdvice, noCandidateAdvice } from "../../images/advice.ts";
import {
  firstReplacement,
  newerReplacements,
  type Replacement,
  sameVersionReplacements,
} from "../../images/candidates.ts";
import { Search } from "../../images/search.ts";
import type { Plan } from "../../model/plan.ts";
import { refusalOf, Refused } from "../../model/refused.ts";
import { injected, type Plans, type Remedy, type RemedyContext, templatePath } from "../remedy.ts";
import { about } from "./about.ts";
import { mayPin, pinnableArchitectures, pinPlan, someReplicaIsReady } from "./pinning.ts";
import { type PodSearchScope, scopeOf } from "./scope.ts";

/** Replaces an image with a proved build of the same program, or keeps its pods on nodes that can run it. */
export const multiArchImage: Remedy = {
  ...about,
  causes: ["WrongArchitecture"],
  plans,
};

/** `digest` is that of the image that the plan brings in. */
interface Option {
  plan: Plan;
  digest?: string;
}

async function* plans(context: RemedyContext): Plans {
  const obstacle = context.injection
    ? injected(context, "gets its image from", ", so change it").refusal
    : context.workload.obstacle;
  const scope = await scopeOf(context).catch((error: unknown) => {
    throw obstacle && error instanceof Refused ? new Refused(obstacle) : error;
  });
  const search = new Search(scope);
  const stopped = (error: unknown): never => {
    const refusal = refusalOf(error);
    const advice = [obstacle?.advice ?? [], failedMappings(search), refusal.advice].flat().join(" ");
    throw new Refused({ ...refusal, ...obstacle, advice });
  };
  if (obstacle)
    throw new Refused({ ...obstacle, advice: `${obstacle.advice} ${await imageAdvice(search).catch(stopped)}` });

  const tried: Option[] = [];
  try {
    for await (const option of options(search)) {
      // Another tag for the same content would fail the same way.
      if (option.digest !== undefined && tried.some(({ digest }) => digest === option.digest)) continue;
      yield option.plan;
      tried.push(option);
    }
  } catch (error) {
    stopped(error);
  }
  if (tried.length === 0) throw new Refused("NoCandidate", await noCandidateAdvice(search));
  return { next: await furtherAdvice(search) };
}

/** Best first. Each is looked for only once those before it are ruled out. */
async function* options(search: Search<PodSearchScope>): AsyncGenerator<Option> {
  const { scope } = search;
  async function* swaps(replacements: AsyncGenerator<Replacement>): AsyncGenerator<Option> {
    for await (const { image, digest } of replacements) yield { plan: imagePlan(scope, image), digest };
  }

  yield* swaps(sameVersionReplacements(search));
  if (!mayPin(scope)) {
    yield* swaps(newerReplacements(search));
    return;
  }

  // Where the current version is serving, moving the failing pods risks less than upgrading the working ones.
  const pods = await scope.context.workload.listPods(scope.context.kube);
  const pinsFirst = someReplicaIsReady(scope, pods);
  if (!pinsFirst) yield* swaps(newerReplacements(search));
  const architectures = await pinnableArchitectures(search, pods);
  if (architectures.length > 0) yield { plan: pinPlan(scope, architectures) };
  if (pinsFirst) yield* swaps(newerReplacements(search));
}

/** For a workload that podmend may not change. */
async function imageAdvice(search: Search): Promise<string> {
  const found = await firstReplacement(search);
  if (!found) return noCandidateAdvice(search);
  const { name } = search.scope.container;
  return [...failedMappings(search), `The image ${found.image} would work for container ${name}.`].join(" ");
}

export function imagePlan({ context: { workload }, container, platform }: PodSearchScope, image: string): Plan {
  const path = templatePath(workload, container.name, "image");
  return {
    remedy: "multiArchImage",
    action: `set the image of container ${container.name} to ${image}`,
    steps: [{ kind: "patch", target: workload.ref, changes: [{ path, from: container.image, to: image }] }],
    success: { kind: "podsRun", containers: [container.name], platform },
  };
}
