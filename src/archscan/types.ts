import type { Finding } from "../api/finding.ts";
import type { PolicySpec } from "../api/policy.ts";
import type { SearchScope } from "../images/scope.ts";
import type { KubeReader } from "../kube/access.ts";
import type { Launch, NodePlatform } from "../model/image.ts";
import type { Node, ObjectRef, PodSpec } from "../model/objects.ts";
import type { Unchecked } from "../model/report.ts";
import type { Policy } from "../policy/policies.ts";
import type { WebhookConfiguration } from "../workloads/injectors.ts";
import type { Origin } from "../workloads/revisions.ts";

/** What a cluster, or a set of manifests, holds besides its workloads. */
export interface ClusterContext extends Pick<KubeReader, "get"> {
  nodes: Node[];
  policies: Policy[];
  webhooks: WebhookConfiguration[];
}

/** What is kept of a workload once its object has been dropped. */
export interface WorkloadSummary {
  target: ObjectRef;
  /** The file and line of its manifest. */
  source?: string;
  managedBy?: Finding["managedBy"];
  pods: number;
  /** Its own rule that keeps it off the platform. */
  keptOffBy?: string;
  /** Where its pods can run today, and so where a replacement should still run. */
  platforms: NodePlatform[];
  rules: PolicySpec["remedies"]["multiArchImage"];
  hasPersistentVolumes: boolean;
}

/** One container of one workload, however many pods have it. */
export interface ImageUse {
  workload: WorkloadSummary;
  container: SearchScope["container"];
  launch: Launch;
  origin: Origin;
  injector?: string;
  account: Pick<PodSpec, "serviceAccountName" | "imagePullSecrets">;
}

export interface ScanInput {
  uses: ImageUse[];
  unchecked: Unchecked[];
  cluster: ClusterContext;
}
