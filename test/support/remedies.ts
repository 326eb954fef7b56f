import { outcomeOfRemedy } from "../../src/analysis/planning.ts";
import type { Outcome } from "../../src/model/plan.ts";
import type { Remedy, RemedyContext } from "../../src/remedies/remedy.ts";

/** For a remedy that always plans or refuses. */
export async function definiteOutcome(remedy: Remedy, context: RemedyContext): Promise<Outcome> {
  const outcome = await outcomeOfRemedy(remedy, context);
  if (!outcome) throw new Error(`${remedy.name} neither planned nor refused`);
  return outcome;
}
