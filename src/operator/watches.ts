import type { Logger } from "pino";
import type { Remediation } from "../api/remediation.ts";
import type { KubeClient } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import { ListWatch } from "../kube/watch.ts";
import type { Pod } from "../model/objects.ts";
import type { Ledger } from "../repair/ledger.ts";
import { REMEDIATIONS } from "../findings/remediations.ts";
import type { HelmRetries } from "./failed-release.ts";
import type { FailingPods } from "./failing-pods.ts";
import { skimPod } from "./skim.ts";
import { type Followers, keyOfTarget } from "./targets.ts";

interface WatchTools {
  kube: KubeClient;
  log: Logger;
  wake: (target: string) => void;
}

const PODS = { apiVersion: "v1", kind: "Pod" };

export function watchPods(
  { kube, log, wake }: WatchTools,
  failingPods: FailingPods,
  followers: Followers,
  helmRetries: HelmRetries,
): ListWatch<Pod> {
  return new ListWatch<Pod>(kube, PODS, {
    skim: (json) => skimPod(json, Date.now()),
    onObject: (pod) => {
      failingPods.update(pod);
      followers.of(pod.metadata).forEach(wake);
      const chart = helmRetries.note(pod);
      if (chart) wake(keyOfTarget(chart));
    },
    onDelete: (pod) => {
      failingPods.remove(pod.metadata.uid ?? "");
      followers.of(pod.metadata).forEach(wake);
    },
    onRelistStart: () => failingPods.beginRelist(),
    onRelistEnd: () => failingPods.endRelist(),
    onError: (error) => log.warn({ error: messageOf(error) }, "cannot watch pods"),
  });
}

/** A Remediation only says where to look. What is done follows from the record. */
export function watchRemediations({ kube, log, wake }: WatchTools, ledger: Ledger): ListWatch<Remediation> {
  const onChange = ({ metadata }: Remediation): void => {
    const target = ledger.targetOf(metadata);
    if (target) wake(keyOfTarget(target));
  };
  return new ListWatch<Remediation>(kube, REMEDIATIONS, {
    onObject: onChange,
    onDelete: onChange,
    onError: (error) => log.warn({ error: messageOf(error) }, "cannot watch Remediations"),
  });
}
