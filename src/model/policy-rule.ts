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
