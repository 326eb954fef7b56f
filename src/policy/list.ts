import { API_VERSION } from "../api/names.ts";
import type { RemediationPolicy } from "../api/policy.ts";
import type { KubeReader } from "../kube/access.ts";
import { isStatus } from "../kube/errors.ts";
import { type Policy, readPolicy } from "./policies.ts";

const TYPE = { apiVersion: API_VERSION, kind: "RemediationPolicy" };

/** Covers what no other policy does. */
export function fallbackPolicy(): Policy {
  const policy = readPolicy({ ...TYPE, metadata: { name: "", uid: "", generation: 1, resourceVersion: "" } });
  return { ...policy, spec: { ...policy.spec, priority: Number.MIN_SAFE_INTEGER } };
}

/** The cluster's own, for their mappings and settings, above the fallback. */
export async function policiesOf(kube: Pick<KubeReader, "list">): Promise<Policy[]> {
  const policies = [fallbackPolicy()];
  try {
    for await (const object of kube.list<RemediationPolicy>(TYPE)) policies.push(readPolicy(object));
  } catch (error) {
    if (!isStatus(error, 403, 404)) throw error;
  }
  return policies;
}
