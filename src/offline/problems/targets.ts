import { refOf } from "../../kube/refs.ts";
import type { KubeObject, ObjectRef, PodSpec } from "../../model/objects.ts";
import { CHART_LABEL, HELM_CHARTS } from "../../workloads/kinds/helm-chart.ts";
import { claimsBuiltInOwner, controllerOf } from "../../workloads/owners.ts";
import { RANDOM } from "../names.ts";
import type { Owner } from "../objects/schemas.ts";

const DEPLOYMENT_POD = new RegExp(`^(.+)-${RANDOM}{6,10}-${RANDOM}{5}$`);
const GENERATED_POD = new RegExp(`^(.+?)(?:--1)?-(?:${RANDOM}{5}|\\d{1,4})$`);
/** A CronJob names its Jobs after the minute for which they were scheduled. */
const SCHEDULED_JOB = /^(.+)-\d{8,10}$/;

function keyOf(kind: string, namespace: string | undefined, name: string): string {
  return `${kind}/${namespace ?? ""}/${name}`;
}

/** Finds a pod's workload as far as the files show it. Owners are not verified, since nothing is repaired from files. */
export class Targets {
  private readonly owners = new Map<string, Owner>();

  constructor(owners: Owner[]) {
    for (const owner of owners) {
      const { namespace, name } = owner.metadata;
      this.owners.set(keyOf(owner.kind, namespace, name), owner);
      this.owners.set(keyOf(owner.kind, undefined, name), owner);
    }
  }

  private find({ kind, namespace, name }: Omit<ObjectRef, "apiVersion">): Owner | undefined {
    return this.owners.get(keyOf(kind, namespace, name));
  }

  templateOf(target: ObjectRef): PodSpec | undefined {
    return this.find(target)?.spec?.template?.spec;
  }

  ofPod(pod: KubeObject): ObjectRef {
    const { namespace, labels } = pod.metadata;
    const claimed = (object: KubeObject | undefined): ObjectRef | undefined => {
      const claim = object && claimsBuiltInOwner(object) ? controllerOf(object) : undefined;
      return claim && refOf({ ...claim, metadata: { namespace, name: claim.name, uid: claim.uid } });
    };
    const named = (apiVersion: string, kind: string, name: string): ObjectRef =>
      refOf({ apiVersion, kind, metadata: { namespace, name } });

    const parent = claimed(pod);
    if (!parent) return refOf(pod);
    const owner = this.find(parent);
    const grandparent = claimed(owner);
    if (grandparent) return grandparent;
    const hash = `-${labels?.["pod-template-hash"]}`;
    if (parent.kind === "ReplicaSet" && parent.name.endsWith(hash)) {
      return named("apps/v1", "Deployment", parent.name.slice(0, -hash.length));
    }
    if (parent.kind !== "Job") return parent;
    const chart = labels?.[CHART_LABEL] ?? owner?.metadata.labels?.[CHART_LABEL];
    if (chart) return named(HELM_CHARTS.apiVersion, HELM_CHARTS.kind, chart);
    const cronJob = owner ? undefined : SCHEDULED_JOB.exec(parent.name)?.[1];
    return cronJob ? named("batch/v1", "CronJob", cronJob) : parent;
  }

  /** For a pod of which only the name is known. */
  ofName(namespace: string | undefined, name: string): ObjectRef {
    const deployment = DEPLOYMENT_POD.exec(name)?.[1];
    const stem = deployment ?? GENERATED_POD.exec(name)?.[1] ?? "";
    const kinds = deployment ? ["Deployment"] : ["StatefulSet", "DaemonSet", "Job"];
    const owner = kinds.map((kind) => this.find({ kind, namespace, name: stem })).find(Boolean);
    if (owner) return refOf(owner);
    return deployment
      ? refOf({ apiVersion: "apps/v1", kind: "Deployment", metadata: { namespace, name: deployment } })
      : refOf({ apiVersion: "v1", kind: "Pod", metadata: { namespace, name } });
  }
}
