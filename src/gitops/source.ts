import type { KubeReader } from "../kube/access.ts";
import type { KubeObject } from "../model/objects.ts";
import type { FieldChange } from "../model/plan.ts";
import type { Manager } from "../workloads/managers.ts";

/** One of a chart's values, and what the fix needs it to be. */
export interface Setting {
  path: string[];
  value: string;
}

export interface K3sChart {
  namespace: string;
  name: string;
  /** For its HelmChartConfig, whose default would otherwise override the HelmChart's. */
  failurePolicy: string;
  /** The strongest place that has the value. `set` is the HelmChart's, which beats any HelmChartConfig. */
  field: "valuesContent" | "values" | "set";
}

/** Where a workload's fix belongs, as far as that could be read. The record stores it, so it only ever gains fields. */
export interface Source {
  /** Such as "the repository https://example.com/shop.git (path apps/web)". */
  place?: string;
  /** The place renders a chart, and so takes values and not a patch. */
  takesValues?: boolean;
  /** What makes the owner put a changed field back by itself. */
  heals?: string;
  /** Why a field conflict could cost the whole release. */
  hazard?: string;
  settings?: Setting[];
  /** Its Helm release has nothing to roll back to. */
  isFirstRevision?: boolean;
  chart?: { name: string; version: string };
  k3s?: K3sChart;
  /** The API version of the Flux HelmRelease whose values take the settings. */
  helmReleaseApi?: string;
}

export interface Inquiry {
  kube: KubeReader;
  object: KubeObject;
  manager: Manager;
  changes: FieldChange[];
}
