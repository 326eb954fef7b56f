import type { WaitStep } from "../../model/plan.ts";
import { describePath, readField } from "../../plan/fields.ts";
import type { StepKind } from "./step.ts";

export const wait: StepKind<WaitStep> = {
  needs: () => [],
  describe: ({ path, oneOf }) => [`wait until ${describePath(path)} is ${oneOf.join(" or ")}`],
  async apply({ kube }, { target, path, oneOf }) {
    const value = readField(await kube.get(target), path);
    return oneOf.some((wanted) => value === wanted) ? "done" : "waiting";
  },
};
