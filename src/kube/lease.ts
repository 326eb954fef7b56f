import type { V1LeaseSpec } from "@kubernetes/client-node";
import type { KubeObject, ObjectRef, Wire } from "../model/objects.ts";

export interface Lease extends KubeObject {
  spec?: Wire<V1LeaseSpec>;
}

export function leaseRef(namespace: string, name: string): ObjectRef {
  return { apiVersion: "coordination.k8s.io/v1", kind: "Lease", namespace, name };
}

export function blankLease({ apiVersion, kind, namespace, name }: ObjectRef): Lease {
  return { apiVersion, kind, metadata: { namespace, name } };
}

export function holderOf(lease: Lease | undefined): string | undefined {
  return lease?.spec?.holderIdentity || undefined;
}

/** Taken or renewed. The resource version stays, as the write's precondition. The times are only for people. */
export function claimed(lease: Lease, identity: string, durationMs: number): Lease {
  const now = microTime(new Date());
  const transitions = lease.spec?.leaseTransitions;
  const takeover = holderOf(lease) !== identity && {
    holderIdentity: identity,
    acquireTime: now,
    leaseTransitions: transitions === undefined ? 0 : transitions + 1,
  };
  const leaseDurationSeconds = Math.ceil(durationMs / 1000);
  return { ...lease, spec: { ...lease.spec, ...takeover, leaseDurationSeconds, renewTime: now } };
}

export function released(lease: Lease): Lease {
  return { ...lease, spec: { ...lease.spec, holderIdentity: "" } };
}

/** The API server refuses any number of fractional digits but six. */
function microTime(date: Date): string {
  return date.toISOString().replace("Z", "000Z");
}
