import { isDeepStrictEqual } from "node:util";
import { API_VERSION } from "../api/names.ts";
import type { Remediation, RemediationStatus } from "../api/remediation.ts";
import type { KubeWriter } from "../kube/access.ts";
import type { Labels, ObjectRef } from "../model/objects.ts";
import { describeSteps } from "../plan/plans.ts";
import type { Attempt } from "../repair/record.ts";
import { clip, timestampOf } from "./board.ts";

export const REMEDIATIONS = { apiVersion: API_VERSION, kind: "Remediation" };

export function remediationRef({ name, target }: Attempt): ObjectRef {
  return { ...REMEDIATIONS, namespace: target.namespace, name };
}

function statusOf({ phase, planHash, plan, repaired, message, startedAt, finishedAt }: Attempt): RemediationStatus {
  return {
    phase,
    planHash,
    remedy: plan.remedy,
    cause: repaired[0]?.cause ?? "Unknown",
    plan: { action: plan.action, steps: describeSteps(plan) },
    ...(message && { message: clip(message) }),
    startedAt: timestampOf(startedAt),
    ...(finishedAt !== undefined && { finishedAt: timestampOf(finishedAt) }),
  };
}

function createFor(kube: KubeWriter, { name, target, policy }: Attempt): Promise<Remediation> {
  // As its owner, the workload takes its Remediations with it when it is deleted.
  const owner = { apiVersion: target.apiVersion, kind: target.kind, name: target.name, uid: target.uid ?? "" };
  const metadata = { name, namespace: target.namespace, ownerReferences: [owner] };
  return kube.create<Remediation>({ ...REMEDIATIONS, metadata, spec: { target, policy } });
}

/**
 * Makes the attempt's Remediation say what the record says, whoever has edited it, and returns its annotations.
 * One that is missing is made again only if it `mustExist`.
 */
export async function showAttempt(kube: KubeWriter, attempt: Attempt, mustExist: boolean): Promise<Labels | undefined> {
  const ref = remediationRef(attempt);
  const remediation = (await kube.get<Remediation>(ref)) ?? (mustExist ? await createFor(kube, attempt) : undefined);
  if (!remediation) return undefined;
  const spec = { target: attempt.target, policy: attempt.policy };
  if (!isDeepStrictEqual(remediation.spec, JSON.parse(JSON.stringify(spec)))) {
    await kube.patch(ref, "json", [{ op: "add", path: "/spec", value: spec }]);
  }
  const status = statusOf(attempt);
  if (!isDeepStrictEqual(remediation.status, status)) {
    await kube.patch(ref, "json", [{ op: "add", path: "/status", value: status }], "status");
  }
  return remediation.metadata.annotations;
}
