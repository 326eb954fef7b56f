import type { Plan, Success } from "../../model/plan.ts";
import type { Check } from "./check.ts";
import { helmInstalls } from "./helm-installs.ts";
import { podsRun } from "./pods-run.ts";

const CHECKS: Record<Success["kind"], Check<Success>> = { podsRun, helmInstalls };

export function checkOf({ success }: Plan): Check<Success> {
  return CHECKS[success.kind];
}
