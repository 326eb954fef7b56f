import { IGNORE_ANNOTATION } from "../api/names.ts";
import {
  MODES,
  type Mode,
  type PolicySpec,
  policySpecSchema,
  type RemediationPolicy,
  type RemedyName,
} from "../api/policy.ts";
import { matchesSelector } from "../kube/selectors.ts";
import type { KubeObject, ObjectMeta } from "../model/objects.ts";

export interface Policy {
  name: string;
  object: RemediationPolicy;
  spec: PolicySpec;
  /** Why the spec cannot be read. The API server refuses a bad one, so this takes CRDs newer than the operator. */
  invalid?: string;
}

type Labelled = { metadata: Pick<ObjectMeta, "labels"> };

const SCOPE_FIELDS = ["priority", "namespaces", "excludeNamespaces", "namespaceSelector", "podSelector"];

export function readPolicy(object: RemediationPolicy): Policy {
  const { name } = object.metadata;
  const parsed = policySpecSchema.safeParse(object.spec);
  if (parsed.success) return { name, object, spec: parsed.data };
  // It goes on claiming its pods, so that they do not fall to a bolder policy.
  const scope = Object.fromEntries(Object.entries(object.spec ?? {}).filter(([field]) => SCOPE_FIELDS.includes(field)));
  const spec = { ...(policySpecSchema.safeParse(scope).data ?? policySpecSchema.parse({})), suspend: true };
  const invalid = parsed.error.issues
    .map(({ path, message }) => `${["spec", ...path].join(".")}: ${message}`)
    .join("; ");
  return { name, object, spec, invalid };
}

export function optsOut(object: { metadata: Pick<ObjectMeta, "annotations"> } | undefined): boolean {
  return object?.metadata.annotations?.[IGNORE_ANNOTATION] === "true";
}

function selects({ spec }: Policy, pod: Labelled, namespace: KubeObject): boolean {
  const { name, labels } = namespace.metadata;
  return (
    (spec.namespaces.length === 0 || spec.namespaces.includes(name)) &&
    !spec.excludeNamespaces.includes(name) &&
    matchesSelector(spec.namespaceSelector, labels) &&
    matchesSelector(spec.podSelector, pod.metadata.labels)
  );
}

/** Highest priority, then the most cautious mode, then the name. */
export function byPrecedence(a: Policy, b: Policy): number {
  const byCaution = MODES.indexOf(a.spec.mode) - MODES.indexOf(b.spec.mode);
  return b.spec.priority - a.spec.priority || byCaution || (a.name < b.name ? -1 : Number(a.name > b.name));
}

/** The policies that select the pod. The first handles it. */
export function policiesFor(policies: Iterable<Policy>, pod: Labelled, namespace: KubeObject): Policy[] {
  return [...policies].filter((policy) => selects(policy, pod, namespace)).toSorted(byPrecedence);
}

export function modeOf({ spec }: Pick<Policy, "spec">, remedy: RemedyName, operatorDryRun: boolean): Mode {
  const asked = [spec.mode, spec.remedies[remedy].mode, operatorDryRun ? "DryRun" : undefined];
  return MODES.find((mode) => asked.includes(mode)) ?? "DryRun";
}
