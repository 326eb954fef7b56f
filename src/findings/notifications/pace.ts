// Pure: when one receiver may be sent its next message.

/** Workloads that share a cause fail within seconds of each other, so a message waits for a lull. */
const LULL_MS = 5000;
const MAX_GATHER_MS = 30_000;
/** Slack takes one message a second. */
const GAP_MS = 1000;
const BURST = 10;
const REFILL_MS = 120_000;

export class Pace {
  private gathering?: { first: number; last: number };
  private notBefore = -Infinity;
  /** When the whole burst is allowed again. */
  private fullAt = -Infinity;

  noteChange(now: number): void {
    this.gathering = { first: this.gathering?.first ?? now, last: now };
  }

  noteEmpty(): void {
    this.gathering = undefined;
  }

  noteMessage(now: number, retryAfterMs = 0): void {
    this.fullAt = Math.max(this.fullAt, now) + REFILL_MS;
    this.notBefore = now + Math.max(GAP_MS, retryAfterMs);
  }

  allowedMessages(now: number): number {
    return BURST - Math.ceil(Math.max(0, this.fullAt - now) / REFILL_MS);
  }

  dueAt(): number {
    const { first = -Infinity, last = -Infinity } = this.gathering ?? {};
    const gatheredAt = Math.min(last + LULL_MS, first + MAX_GATHER_MS);
    return Math.max(gatheredAt, this.notBefore, this.fullAt - (BURST - 1) * REFILL_MS);
  }
}
