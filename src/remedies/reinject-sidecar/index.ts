import type { Plan } from "../../model/plan.ts";
import { containerNamed } from "../../workloads/containers.ts";
import { isStarting } from "../../workloads/failures.ts";
import type { Plans, Remedy, RemedyContext } from "../remedy.ts";
import { about } from "./about.ts";
import { type Change, changeOf } from "./change.ts";
import { injectorOf } from "./injector.ts";
import { checkPods, checkReplaceable, OF_INJECTOR, OUTSIDE_THE_POD } from "./objections.ts";

/** Replaces pods whose injected sidecar fails, once the injector would give them another. */
export const reinjectSidecar: Remedy = {
  ...about,
  causes: [...OF_INJECTOR, ...OUTSIDE_THE_POD],
  provesItsCase: true,
  keepsAdvice: true,
  plans,
};

/** A webhook that only wraps the command of one of the template's containers has injected no sidecar. */
function isInjectedSidecar({ injection, evidence: { container }, workload }: RemedyContext): boolean {
  return injection !== undefined && containerNamed(workload.podSpec, container.name)?.image !== container.image;
}

function planOf({ workload, diagnosis, evidence: { container, node } }: RemedyContext, change: Change): Plan {
  const needsPlatform = diagnosis.cause === "WrongArchitecture" && node.state === "present";
  return {
    remedy: "reinjectSidecar",
    action: `replace the pods whose container ${container.name} fails and that are from before ${change.what}`,
    steps: [{ kind: "replacePods", target: workload.ref, madeBefore: new Date(change.at).toISOString() }],
    success: { kind: "podsRun", containers: [container.name], ...(needsPlatform && { platform: node.value.platform }) },
    oneFirst: change.key,
  };
}

async function* plans(context: RemedyContext): Plans {
  if (!isInjectedSidecar(context) || isStarting(context.evidence.status)) return;
  checkReplaceable(context);
  const now = Date.now();
  const change = await changeOf(context, await injectorOf(context), now);
  checkPods(await context.workload.listPods(context.kube), context, change.at, now);
  yield planOf(context, change);
  return { tried: "Its pods were replaced once since the injector changed, and that did not help." };
}
