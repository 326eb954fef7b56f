// Rights that more than one remedy needs.
import type { PolicyRule } from "../model/policy-rule.ts";

const RUNS_ANYTHING = "Runs any image under any service account of the namespace, and so reads its Secrets.";

export const CHANGE_WORKLOADS: PolicyRule[] = [
  {
    group: "apps",
    resources: ["deployments", "replicasets", "statefulsets", "daemonsets"],
    verbs: ["patch"],
    reason: "Changes the pod template, and puts it back.",
    risk: RUNS_ANYTHING,
  },
  {
    group: "batch",
    resources: ["cronjobs"],
    verbs: ["patch"],
    reason: "Changes the template of the next run.",
    risk: RUNS_ANYTHING,
  },
  {
    group: "",
    resources: ["pods"],
    verbs: ["delete"],
    reason: "Removes unready pods of a replaced template, where their controller would not.",
    risk: "Stops any pod, whatever its disruption budget.",
  },
];

export const CONFIGURE_HELM_CHARTS: PolicyRule = {
  group: "helm.cattle.io",
  resources: ["helmchartconfigs"],
  verbs: ["create", "patch"],
  reason: "Stores a chart's values, and a failure policy that keeps k3s from uninstalling it.",
  risk: "Sets any value of a chart that k3s installs as cluster-admin.",
};

export const CHANGE_IMAGES: PolicyRule[] = [
  ...CHANGE_WORKLOADS,
  {
    group: "",
    resources: ["pods"],
    verbs: ["patch"],
    reason: "Changes the image of a bare pod.",
    risk: "Runs any image inside any pod of the namespace.",
  },
];
