import { failedMappings, furtherAdvice, noCandidateAdvice } from "../../images/advice.ts";
import {
  firstReplacement,
  newerReplacements,
  type Replacement,
  sameVersionReplacements,
} from "../../images/candidates.ts";
import { type Scope, scopeOf } from "../../images/scope.ts";
import { Search, SearchStopped } from "../../images/search.ts";
import type { Outcome, Plan, Refusal } from "../../model/plan.ts";
import type { Remedy, RemedyContext } from "../remedy.ts";
import { about } from "./about.ts";
import { mayPin, pinnableArchitectures, someReplicaIsReady } from "./pinning.ts";
import { imagePlan, pinPlan } from "./plans.ts";

/** Replaces an image with a proved build of the same program, or keeps its pods on nodes that can run it. */
export const multiArchImage = {
  ...about,
  causes: ["WrongArchitecture"],
  plan,
} satisfies Remedy;

/** `digest` is that of the image that the plan brings in. */
interface Option {
  plan: Plan;
  digest?: string;
}

async function plan(subject: RemedyContext): Promise<Outcome> {
  const scope = await scopeOf(subject);
  const obstacle = obstacleOf(subject);
  if ("refusal" in scope) return { refusal: obstacle ?? scope.refusal };

  const search = new Search(scope);
  try {
    if (!obstacle) return await choosePlan(search);
    return { refusal: { ...obstacle, advice: `${obstacle.advice} ${await imageAdvice(search)}` } };
  } catch (error) {
    if (!(error instanceof SearchStopped)) throw error;
    const advice = [obstacle?.advice ?? [], failedMappings(search), error.refusal.advice].flat().join(" ");
    return { refusal: { ...error.refusal, ...obstacle, advice } };
  }
}

function obstacleOf({ injection, evidence, workload }: RemedyContext): Refusal | undefined {
  if (!injection) return workload.obstacle;
  const injector = injection.injector ?? "an admission webhook";
  return {
    reason: "Injected",
    advice: `Container ${evidence.container.name} gets its image from ${injector}, not from the ${workload.ref.kind}, so change it in the injector's settings.`,
  };
}

async function choosePlan(search: Search<Scope>): Promise<Outcome> {
  const banned: Option[] = [];
  for await (const option of options(search)) {
    // Another tag for the same content would fail the same way.
    if (option.digest !== undefined && banned.some(({ digest }) => digest === option.digest)) continue;
    if (!search.scope.subject.isBanned(option.plan)) return { plan: option.plan };
    banned.push(option);
  }
  if (banned.length === 0) return { refusal: { reason: "NoCandidate", advice: await noCandidateAdvice(search) } };
  const tried = banned.map((option) => option.plan.action).join("; ");
  return {
    refusal: { reason: "Banned", advice: `Already tried and reverted: ${tried}. ${await furtherAdvice(search)}` },
  };
}

/** Best first. Each is looked for only once those before it are ruled out. */
async function* options(search: Search<Scope>): AsyncGenerator<Option> {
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
  const pods = await scope.subject.workload.listPods(scope.subject.kube);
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
