import { gatewayRefusal, leftoversOf, surveyOf } from "../../helm/crds/survey.ts";
import { describeCrds } from "../../helm/crds/wording.ts";
import type { Outcome, Plan } from "../../model/plan.ts";
import type { Remedy, RemedyContext } from "../remedy.ts";
import { about } from "./about.ts";
import { adoption } from "./adopt.ts";
import { deletion } from "./delete-if-empty.ts";
import { chartCrdsOf, installOf, noRetryRefusal, privilegeRefusal, successOf } from "./install.ts";

/** Clears the way for a Helm install that fails on CRDs which belong to nobody. */
export const orphanedCRDs = {
  ...about,
  causes: ["HelmOwnershipConflict"],
  plan,
} satisfies Remedy;

async function plan(subject: RemedyContext): Promise<Outcome> {
  const install = installOf(subject);
  if (!install) return { refusal: { reason: "NotProved", advice: subject.diagnosis.advice } };
  // First, so that a pod without the right learns nothing about the CRD and costs one request.
  const { named, release } = install;
  const refusal =
    (await privilegeRefusal(install, [named])) ?? (await noRetryRefusal(install)) ?? gatewayRefusal(named, release);
  if (refusal) return { refusal };
  const chart = { kube: subject.kube, release, inChart: await chartCrdsOf(install) };
  const leftovers = await leftoversOf(chart, [named]);
  if (leftovers.crds.length === 0) {
    return {
      refusal: { reason: "NoConflict", advice: `CRD ${named} is no longer in Helm's way. Wait for its next run.` },
    };
  }
  const others = leftovers.crds.map(({ metadata }) => metadata.name).filter((name) => name !== named);
  const notAllowed = await privilegeRefusal(install, others);
  if (notAllowed) return { refusal: notAllowed };
  const survey = await surveyOf(chart, leftovers.crds);
  if ("refusal" in survey) return survey;

  const strategy = subject.policy.remedies.orphanedCRDs.strategy === "Adopt" ? adoption : deletion;
  const change = await strategy(install, survey);
  if ("refusal" in change) return change;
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
  if (!subject.isBanned(repair)) return { plan: repair };
  return {
    refusal: {
      reason: "Banned",
      advice: `Already tried, and Helm still failed: ${repair.action}. See the pod's log for what stops it.`,
    },
  };
}
