import type { Outcome, Plan, Refusal } from "../../model/plan.ts";
import { containerNamed } from "../../workloads/containers.ts";
import { isStarting } from "../../workloads/failures.ts";
import type { Remedy, RemedyContext } from "../remedy.ts";
import { about } from "./about.ts";
import { type Change, changeOf } from "./change.ts";
import { injectorOf } from "./injector.ts";
import { objectionAmong, objectionTo, OF_INJECTOR, OUTSIDE_THE_POD } from "./objections.ts";

/** Replaces pods whose injected sidecar fails, once the injector would give them another. */
export const reinjectSidecar: Remedy = {
  ...about,
  causes: [...OF_INJECTOR, ...OUTSIDE_THE_POD],
  provesItsCase: true,
  plan,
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

async function plan(subject: RemedyContext): Promise<Outcome | undefined> {
  const { diagnosis, evidence, workload, kube } = subject;
  if (!isInjectedSidecar(subject) || isStarting(evidence.status)) return undefined;
  const refuse = (refusal: Refusal): Outcome => ({
    refusal: { ...refusal, advice: `${refusal.advice} ${diagnosis.advice}` },
  });
  const objection = objectionTo(subject);
  if (objection) return refuse(objection);

  const now = Date.now();
  const injector = await injectorOf(subject);
  if ("refusal" in injector) return refuse(injector.refusal);
  const change = await changeOf(subject, injector, now);
  if ("refusal" in change) return refuse(change.refusal);
  const lateObjection = objectionAmong(await workload.listPods(kube), subject, change.at, now);
  // The injector has been corrected, so any advice to correct it is stale.
  if (lateObjection) return refuse({ ...lateObjection, outranks: true });

  const replacement = planOf(subject, change);
  if (!subject.isBanned(replacement)) return { plan: replacement };
  const advice = "Its pods were replaced once since the injector changed, and that did not help.";
  return refuse({ reason: "Banned", advice });
}
