import type { V1Secret } from "@kubernetes/client-node";
import type { Cluster } from "../cluster/index.ts";

/** The labels of the release's records, such as `version` and `status`, oldest first. */
export async function revisionsOf(cluster: Cluster, namespace: string, release: string) {
  const records = await cluster.list<V1Secret>("v1", "Secret", namespace, `owner=helm,name=${release}`);
  return records
    .map(({ metadata }) => metadata?.labels ?? {})
    .toSorted((a, b) => Number(a.version) - Number(b.version));
}
