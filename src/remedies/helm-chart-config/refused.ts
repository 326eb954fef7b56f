import type { Reason } from "../../api/reasons.ts";
import type { Refusal } from "../../model/plan.ts";

/** Ends the planning, from any depth. The message says why, and holds no value. */
export class Refused extends Error {
  override readonly name = "Refused";
  readonly reason: Reason;

  /** A `Refusal` is one that the repair after the move would meet. */
  constructor(reason: Reason | Refusal, why = "") {
    super(typeof reason === "string" ? why : `${why} ${reason.advice}`);
    this.reason = typeof reason === "string" ? reason : reason.reason;
  }

  /** The diagnosis's advice is a way out in every case. */
  toRefusal(wayOut: string): Refusal {
    return { reason: this.reason, advice: `${this.message} ${wayOut}`.trim() };
  }
}
