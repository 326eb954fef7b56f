import type { Reason } from "../api/reasons.ts";
import type { Refusal } from "./plan.ts";

/** Ends a remedy's planning, or a search for an image, from any depth. */
export class Refused extends Error {
  override readonly name = "Refused";
  readonly refusal: Refusal;

  constructor(reason: Reason | Refusal, advice = "") {
    super(typeof reason === "string" ? advice : reason.advice);
    this.refusal = typeof reason === "string" ? { reason, advice } : reason;
  }
}

/** Any other error is thrown on. */
export function refusalOf(error: unknown): Refusal {
  if (error instanceof Refused) return error.refusal;
  throw error;
}
