// A VerticalPodAutoscaler rewrites each new pod's resources, so a change to the template would fight it.
import { isStatus } from "../../kube/errors.ts";
import type { KubeObject } from "../../model/objects.ts";
import { Refused } from "../../model/refused.ts";
import { controllerOf } from "../../workloads/owners.ts";
import type { RemedyContext } from "../remedy.ts";

const AUTOSCALERS = { apiVersion: "autoscaling.k8s.io/v1", kind: "VerticalPodAutoscaler" };
const THEIR_CRD = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  name: "verticalpodautoscalers.autoscaling.k8s.io",
};

interface ContainerPolicy {
  containerName?: string;
  mode?: string;
  controlledResources?: string[];
  controlledValues?: string;
}

interface Autoscaler extends KubeObject {
  spec?: {
    targetRef?: { kind?: string; name?: string };
    updatePolicy?: { updateMode?: string };
    resourcePolicy?: { containerPolicies?: ContainerPolicy[] };
  };
}

function checkAutoscaler({ metadata, spec = {} }: Autoscaler, { workload, evidence }: RemedyContext): void {
  const { targetRef, updatePolicy, resourcePolicy } = spec;
  const isItsTarget = [workload.ref, controllerOf(workload.object)].some(
    (target) => target && target.kind === targetRef?.kind && target.name === targetRef.name,
  );
  if (!isItsTarget || updatePolicy?.updateMode === "Off") return;
  const { name } = evidence.container;
  const policyFor = (wanted: string): ContainerPolicy | undefined =>
    resourcePolicy?.containerPolicies?.find(({ containerName }) => containerName === wanted);
  const { mode, controlledResources = ["memory"], controlledValues } = policyFor(name) ?? policyFor("*") ?? {};
  if (mode === "Off" || !controlledResources.includes("memory")) return;
  const remedy =
    controlledValues === "RequestsOnly"
      ? "It sets only the request, so raise the limit yourself, or set its controlledValues to RequestsAndLimits."
      : "If it does not raise the limit enough, check its minAllowed and maxAllowed.";
  throw new Refused(
    "ManagedByAutoscaler",
    `VerticalPodAutoscaler ${metadata.name} manages the memory of container ${name}, so podmend leaves it alone. ${remedy}`,
  );
}

export async function checkNoAutoscaler(context: RemedyContext): Promise<void> {
  const { kube, workload, evidence, diagnosis } = context;
  // No autoscaler sizes an init container that runs to completion.
  if (evidence.role === "init") return;
  try {
    for await (const autoscaler of kube.list<Autoscaler>({ ...AUTOSCALERS, namespace: workload.ref.namespace })) {
      checkAutoscaler(autoscaler, context);
    }
  } catch (error) {
    if (!isStatus(error, 403, 404)) throw error;
    // The API server also forbids what it does not serve.
    if (error.status === 404 || !(await kube.get(THEIR_CRD))) return;
    throw new Refused(
      "MissingPermission",
      `podmend cannot tell whether a VerticalPodAutoscaler manages it: ${error.message}. ${diagnosis.advice}`,
    );
  }
}
