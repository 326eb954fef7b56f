/** One RBAC rule. The chart's rules and the docs' table are generated from these. */
export interface PolicyRule {
  group: string;
  resources: string[];
  verbs: string[];
  /** Why podmend needs it. */
  reason: string;
  /** What someone who has podmend's token could do with it. */
  risk: string;
  /** No Role can grant it. */
  clusterScoped?: boolean;
}

type Row = [group: string, resources: string, verbs: string, reason: string, risk: string, scope?: "cluster"];

/** A table of rules, with spaces between a row's resources and between its verbs. */
export function rules(...rows: Row[]): PolicyRule[] {
  return rows.map(([group, resources, verbs, reason, risk, scope]) => ({
    group,
    resources: resources.split(" "),
    verbs: verbs.split(" "),
    reason,
    risk,
    ...(scope && { clusterScoped: true }),
  }));
}
