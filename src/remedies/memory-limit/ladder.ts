// Pure: the limits to try, and how high they may go.
import { MI } from "../../kube/quantity.ts";

export interface Ceiling {
  /** Such as "LimitRange small". */
  name: string;
  /** What a person can do about it. */
  advice: string;
  /** True up to some limit, and false above it. */
  allows(limit: number): boolean;
  /** It moves as pods and nodes come and go. */
  drifts?: boolean;
}

export interface Top {
  limit: number;
  ceiling: Ceiling;
}

const STEPS_PER_DOUBLING = 8;
const HIGHEST_STEP = 2 ** 40;

/** Each rung doubles the one below, and the last is `top`. */
export function ladder(from: number, top: number): number[] {
  if (top <= from) return [];
  const next = Math.min(2 * from, top);
  return [next, ...ladder(next, top)];
}

/** What the pods have while those with `limit` are rolled out. */
export function rungBelow(from: number, limit: number): number {
  return ladder(from, limit).at(-2) ?? from;
}

function stepAt(limit: number): number {
  return Math.max(MI, 2 ** Math.floor(Math.log2(limit)) / STEPS_PER_DOUBLING);
}

/** Every value from `limit` up that a drifting ceiling can take. */
export function stepsFrom(limit: number): number[] {
  const steps: number[] = [];
  const first = Math.ceil(limit / stepAt(limit)) * stepAt(limit);
  for (let step = first; step <= HIGHEST_STEP; step += stepAt(step)) steps.push(step);
  return steps;
}

/** A drifting ceiling is rounded down coarsely, so that a plan and its approval outlast small moves. */
function highestUnder(ceiling: Ceiling, from: number, max: number): number {
  if (ceiling.allows(max)) return max;
  let [low, high] = [from, max];
  while (high - low > 1) {
    const middle = low + Math.floor((high - low) / 2);
    [low, high] = ceiling.allows(middle) ? [middle, high] : [low, middle];
  }
  if (!ceiling.drifts && low % 1e6 === 0) return low;
  const step = ceiling.drifts ? stepAt(low) : MI;
  return Math.floor(low / step) * step;
}

/** Of ceilings that are equally low, the first is named. The limit is `from` or less where there is no room. */
export function topOf(from: number, max: Top, ceilings: Ceiling[]): Top {
  return ceilings.reduce((top, ceiling) => {
    if (top.limit <= from) return top;
    const limit = highestUnder(ceiling, from, top.limit);
    return limit < top.limit ? { limit, ceiling } : top;
  }, max);
}
