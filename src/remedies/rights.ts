// Rights that more than one remedy needs.
import { rules } from "../model/policy-rule.ts";

const RUNS_ANYTHING = "Runs any image under any service account of the namespace, and so reads its Secrets.";

// biome-ignore format: a table
export const CHANGE_WORKLOADS = rules(
  ["apps", "deployments replicasets statefulsets daemonsets", "patch", "Changes the pod template, and puts it back.", RUNS_ANYTHING],
  ["batch", "cronjobs", "patch", "Changes the template of the next run.", RUNS_ANYTHING],
  ["", "pods", "delete", "Removes unready pods of a replaced template, where their controller would not.", "Stops any pod, whatever its disruption budget."],
);

// biome-ignore format: a table
export const CONFIGURE_HELM_CHARTS = rules(
  ["helm.cattle.io", "helmchartconfigs", "create patch", "Stores a chart's values, and a failure policy that keeps k3s from uninstalling it.", "Sets any value of a chart that k3s installs as cluster-admin."],
);

// biome-ignore format: a table
export const CHANGE_IMAGES = CHANGE_WORKLOADS.concat(rules(
  ["", "pods", "patch", "Changes the image of a bare pod.", "Runs any image inside any pod of the namespace."],
));
