// A ban names one ladder, and the next plan for the same trouble may have another top.
import type { Container } from "../../model/objects.ts";
import type { RemedyContext } from "../remedy.ts";
import { resourcesOf, sizeOf } from "./footprint.ts";
import { stepsFrom } from "./ladder.ts";
import { type Raise, raisePlan } from "./plans.ts";

export interface FailedLadder {
  raise: Raise;
  top: number;
}

function firstBanned(context: RemedyContext, raise: Raise, tops: number[]): FailedLadder | undefined {
  const from = raise.growth.limit;
  const top = tops.find((limit) => limit > from && context.isBanned(raisePlan(raise, limit)));
  return top === undefined ? undefined : { raise, top };
}

/** A shorter ladder would fail too, so a ceiling that drifts down must not bring one back. */
export function failedLadder(
  context: RemedyContext,
  raise: Raise,
  top: number,
  fixedTop: number,
): FailedLadder | undefined {
  return firstBanned(context, raise, [top, fixedTop, ...stepsFrom(Math.max(top, raise.growth.limit))]);
}

/** The ladder whose last rung the failing pod still has, as one does for a while after a revert. */
export function abandonedLadder(
  context: RemedyContext,
  template: Container,
  defaults: number[],
): FailedLadder | undefined {
  const { workload, pod, evidence } = context;
  const { limit: top = 0, request = top } = sizeOf(resourcesOf(evidence.container));
  const limit = sizeOf(resourcesOf(template)).limit ?? defaults[0];
  if (!limit) return undefined;
  const growth = { pod, container: template.name, limit, request: request === top ? limit : request };
  return firstBanned(context, { workload, template, growth }, [top]);
}
