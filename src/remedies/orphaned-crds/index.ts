import { describeCrds } from "../../helm/crds/crd.ts";
import { checkNotGatewayApi, checkOrphans, leftoversOf } from "../../helm/crds/orphans.ts";
import type { Plan } from "../../model/plan.ts";
import { Refused } from "../../model/refused.ts";
import type { Plans, Remedy, RemedyContext } from "../remedy.ts";
import { about } from "./about.ts";
import { chartCrdsOf, checkHelmRunsAgain, checkPodIsAllowed, installOf, successOf } from "./install.ts";
import { adoption, deletion } from "./strategies.ts";

/** Clears the way for a Helm install that fails on CRDs which belong to nobody. */
export const orphanedCRDs: Remedy = {
  ...about,
  causes: ["HelmOwnershipConflict"],
  plans,
};

async function* plans(context: RemedyContext): Plans {
  const install = installOf(context);
  if (!install) throw new Refused("NotProved", context.diagnosis.advice);
  // First, so that a pod without the right learns nothing about the CRD and costs one request.
  const { named, release } = install;
  await checkPodIsAllowed(install, [named]);
  await checkHelmRunsAgain(install);
  checkNotGatewayApi(named, release);
  const chart = { kube: context.kube, release, inChart: await chartCrdsOf(install) };
  const leftovers = await leftoversOf(chart, [named]);
  if (leftovers.crds.length === 0) {
    throw new Refused("NoConflict", `CRD ${named} is no longer in Helm's way. Wait for its next run.`);
  }
  const others = leftovers.crds.map(({ metadata }) => metadata.name).filter((name) => name !== named);
  await checkPodIsAllowed(install, others);
  const orphaned = await checkOrphans(chart, leftovers.crds);

  const strategy = context.policy.remedies.orphanedCRDs.strategy === "Adopt" ? adoption : deletion;
  const change = await strategy(install, orphaned);
  const shared =
    leftovers.shared.length > 0
      ? `; the Gateway API's ${describeCrds(leftovers.shared, 60)} must be left to a person`
      : "";
  const repair: Plan = {
    remedy: "orphanedCRDs",
    action: change.action + shared,
    steps: change.steps,
    success: successOf(install),
    // Helm names one conflict at a time, and a chart that could be read may still render more CRDs than it shows.
    stepwise: true,
  };
  yield repair;
  return {
    tried: `Already tried, and Helm still failed: ${repair.action}.`,
    next: "See the pod's log for what stops it.",
  };
}
