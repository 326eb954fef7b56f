import type { KubeReader } from "../kube/access.ts";
import type { KubeObject, Node } from "../model/objects.ts";
import type { Policy } from "../policy/policies.ts";
import type { WebhookConfiguration } from "../workloads/injectors.ts";

/** What a cluster, or a set of manifests, holds besides its workloads. */
export interface Surroundings extends Pick<KubeReader, "get"> {
  nodes: Node[];
  policies: Policy[];
  webhooks: WebhookConfiguration[];
}

export function bareNamespace(name: string): KubeObject {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name, labels: { "kubernetes.io/metadata.name": name } } };
}
