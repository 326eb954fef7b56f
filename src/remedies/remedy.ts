import type { Cause } from "../api/finding.ts";
import type { PolicySpec, RemedyName } from "../api/policy.ts";
import type { RemedyConfigSchema } from "../api/remedies.ts";
import type { KubeReader } from "../kube/access.ts";
import type { Diagnosis } from "../model/diagnosis.ts";
import type { ContainerEvidence } from "../model/evidence.ts";
import type { ImageReader } from "../model/image.ts";
import type { Labels, Node, Pod, PodTemplate } from "../model/objects.ts";
import type { Outcome, Plan } from "../model/plan.ts";
import type { PolicyRule } from "../model/policy-rule.ts";
import type { Workload } from "../workloads/workload.ts";

/** One failing container, and read-only access to the world around it. */
export interface RemedyContext {
  diagnosis: Diagnosis;
  evidence: ContainerEvidence;
  pod: Pod;
  workload: Workload;
  /** Set when the pod's container is not the one that its template describes. */
  injection?: { injector?: string };
  policy: PolicySpec;
  kube: KubeReader;
  /** With the pod's credentials. */
  images: ImageReader;
  /** All nodes, with their labels, taints, conditions and node info. */
  nodes(): Promise<Node[]>;
  /** True for a plan that was tried and failed. The remedy goes on to its next one. */
  isBanned(plan: Plan): boolean;
  /** True for a template that a repair gave the workload, and that was then taken back. */
  wasTakenBack(template: PodTemplate): boolean;
  namespaceLabels: Labels;
}

export interface Remedy {
  name: RemedyName;
  /** Its block in a policy's `spec.remedies`. */
  config: RemedyConfigSchema;
  /** The reasons that only it refuses with, each with its meaning in one sentence. */
  reasons: Record<string, string>;
  /** It is asked only about these, and only once they are Confirmed. */
  causes: readonly Cause[];
  /** It finds its own proof in the API, so the cause need not be Confirmed. */
  provesItsCase?: boolean;
  /** It does not address the cause, so it is asked after the remedies that do. */
  isLastResort?: boolean;
  rights: {
    /** What planning needs beyond diagnosis. Every install has these. */
    reads: PolicyRule[];
    /** These come with `rbac.remedies`. */
    writes: PolicyRule[];
    /** The API groups whose objects it counts: the default of `rbac.listGroups`. */
    listGroups?: string[];
  };
  /**
   * Undefined where this is not its kind of case, so that the finding does not mention it. A remedy that is off by
   * default is asked while it is off too, so that the advice can offer its plan.
   */
  plan(subject: RemedyContext): Promise<Outcome | undefined>;
}
