import type { Logger } from "pino";
import type { Remediation } from "../api/remediation.ts";
import type { KubeClient } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import { ListWatch } from "../kube/watch.ts";
import type { Pod } from "../model/objects.ts";
import { REMEDIATIONS } from "../findings/remediations.ts";
import type { Reconciler } from "./reconciler.ts";
import { decodeStatusOnly } from "./decode-status-only.ts";
import { keyOfTarget } from "./targets.ts";

const PODS = { apiVersion: "v1", kind: "Pod" };

export function watchPods(kube: KubeClient, log: Logger, reconciler: Reconciler): ListWatch<Pod> {
  return new ListWatch<Pod>(kube, PODS, {
    decodePartly: (json) => decodeStatusOnly(json, Date.now()),
    onObject: (pod) => reconciler.podChanged(pod),
    onDelete: (pod) => reconciler.podChanged(pod, true),
    onRelistStart: () => reconciler.failingPods.beginRelist(),
    onRelistEnd: () => reconciler.failingPods.endRelist(),
    onError: (error) => log.warn({ error: messageOf(error) }, "cannot watch pods"),
  });
}

/** A Remediation only says where to look. What is done follows from the record. */
export function watchRemediations(
  kube: KubeClient,
  log: Logger,
  { records }: Reconciler,
  enqueue: (key: string) => void,
): ListWatch<Remediation> {
  const onChange = ({ metadata }: Remediation): void => {
    const target = records.budgets.targetOf(metadata);
    if (target) enqueue(keyOfTarget(target));
  };
  return new ListWatch<Remediation>(kube, REMEDIATIONS, {
    onObject: onChange,
    onDelete: onChange,
    onError: (error) => log.warn({ error: messageOf(error) }, "cannot watch Remediations"),
  });
}
