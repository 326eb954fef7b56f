// What a remedy is told of a failure, once its pod is known to speak for the workload.
import type { PolicySpec } from "../api/policy.ts";
import { imagesOf } from "../evidence/images.ts";
import type { ImageReader } from "../model/image.ts";
import type { Labels, Node } from "../model/objects.ts";
import type { Plan, Refusal } from "../model/plan.ts";
import type { RemedyContext } from "../remedies/remedy.ts";
import { banOf, gaveTemplate } from "../plan/plans.ts";
import type { PodContainer } from "../workloads/containers.ts";
import { findInjector } from "../workloads/injectors.ts";
import { claimsBuiltInOwner, traceLineage } from "../workloads/owners.ts";
import { originOf } from "../workloads/revisions.ts";
import type { Workload } from "../workloads/workload.ts";
import type { Examination, ExamineTools } from "./collect-evidence.ts";
import { NOT_OBSERVED, outdatedPod, unconfirmedOwner } from "./pod-origin.ts";

export interface AssessTools extends ExamineTools {
  nodes: () => Promise<Node[]>;
}

export interface Question {
  workload: Workload;
  namespaceLabels: Labels;
  policy: PolicySpec;
  /** Pods that fail in different manners. At least one. */
  samples: PodContainer[];
  bannedPlans: string[];
  /** The plans of this workload that were undone. */
  takenBack?: Plan[];
  /** Each run may fail for a new reason, so an answer holds for one run only. */
  afterEveryRun?: boolean;
}

/** Most remedies read no image, and so need no pull secret read for them. */
function onFirstUse(open: () => Promise<ImageReader>): ImageReader {
  let reader: Promise<ImageReader> | undefined;
  const opened = (): Promise<ImageReader> => (reader ??= open());
  return {
    resolve: async (...args) => (await opened()).resolve(...args),
    inspect: async (...args) => (await opened()).inspect(...args),
    listTags: async (...args) => (await opened()).listTags(...args),
  };
}

export async function caseOf(
  tools: AssessTools,
  question: Question,
  found: Examination,
): Promise<RemedyContext | Refusal> {
  const { kube, registry, nodes } = tools;
  const { workload, policy, namespaceLabels, bannedPlans, takenBack = [] } = question;
  const { sample, evidence, diagnosis } = found;
  if (!workload.rollout.observed) return NOT_OBSERVED;
  const lineage = await traceLineage(kube, sample.pod);
  if (claimsBuiltInOwner(workload.object)) return unconfirmedOwner(workload);
  const origin =
    lineage.top.metadata.uid === workload.ref.uid ? await originOf(kube, sample, lineage, workload) : "outdated";
  if (origin === "outdated") return outdatedPod(kube, workload, sample);
  const { pod, spec } = sample;
  return {
    diagnosis,
    evidence,
    pod,
    workload,
    policy,
    kube,
    nodes,
    namespaceLabels,
    injection:
      origin === "injected"
        ? { injector: await findInjector(kube, { pod, container: spec.name, namespaceLabels }) }
        : undefined,
    images: onFirstUse(async () => (await imagesOf(kube, registry, pod)).images),
    isBanned: (plan) => bannedPlans.includes(banOf(plan, workload.ref)),
    wasTakenBack: (template) => takenBack.some((plan) => gaveTemplate(plan, workload, template)),
  };
}
