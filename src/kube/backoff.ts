import { type Signals, untilAborted } from "../net/abort.ts";

export interface Backoff {
  baseMs: number;
  maxMs: number;
}

/**
 * The wait after this many failures in a row: up to `baseMs` after the first, doubling to `maxMs`.
 * Up to a quarter is taken off at random, so that what failed together does not retry together.
 */
export function backoffMs(failures: number, { baseMs, maxMs }: Backoff): number {
  const ceiling = Math.min(maxMs, baseMs * 2 ** Math.max(0, failures - 1));
  return Math.round(ceiling * (1 - Math.random() / 4));
}

/** Resolves early, and never rejects, when a signal aborts. On the global timers, which a test can replace. */
export async function sleep(ms: number, ...signals: Signals): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const elapsed = new Promise((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  await untilAborted(elapsed, signals).catch(() => clearTimeout(timer));
}
