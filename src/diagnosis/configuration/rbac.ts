import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { quoting } from "../log/gist.ts";
import { namespaceOf, theContainer, theWorkload } from "../names.ts";
import { likely, type Sign, signs } from "../sign.ts";

const USER = /User "?system:serviceaccount:([a-z\d-]{1,63}):([a-z\d.-]{1,253})/;
const GROUP = /in API group "([a-z\d.-]{0,253})"/;
const NAMESPACE = /in (?:the namespace|project) "([a-z\d-]{1,63})"/;
const OBJECT = /"([\w.:-]{1,253})" is forbidden/;

export const rbacSigns: Sign[] = [
  ...signs(deniedRequest, [
    /User "[^"]{1,330}" cannot ([a-z]{1,20}) resource "([a-z\d/-]{1,100})"/,
    // Before Kubernetes 1.12, the group followed the resource.
    /User "[^"]{1,330}" cannot ([a-z]{1,20}) ([a-z\d/-]{1,100})(?:\.([a-z\d.-]{1,253}))? (?:in (?:the namespace|project)|at the cluster)/,
  ]),
  ...signs(forbidden, [
    /forbidden:? \(?User\b|User "?system:\S{1,330} cannot |attempt(?:ing)? to grant (?:RBAC permissions|extra privileges)/i,
    /the server does not allow access to the requested resource|Configured service account doesn't have access|Error from server \(Forbidden\)|RBAC: (?:access denied|\w{1,20}\.rbac)/i,
    /ApiException: \(403\)|cannot set (?:blockOwnerDeletion|an ownerRef)|Failed to (?:list|watch) \*[\w.]{1,80}: (?:unknown \(get |.{0,120}forbidden)/i,
    /\bsystem:serviceaccount:.{0,200}(?:forbidden|not (?:allowed|authorized)|denied)|(?:missing|insufficient|lacks?|check your) .{0,30}\bRBAC\b/i,
  ]),
];

function deniedRequest(match: RegExpExecArray, evidence: ContainerEvidence): Diagnosis {
  const { input } = match;
  const [, verb = "", resource = "", oldGroup = ""] = match;
  const group = GROUP.exec(input)?.[1] ?? oldGroup;
  const namespace = NAMESPACE.exec(input)?.[1];
  const [, homeInLog, nameInLog] = USER.exec(input) ?? [];
  const own = evidence.pod && `${evidence.pod.namespace}:${evidence.pod.spec.serviceAccountName ?? "default"}`;
  const account = nameInLog ? `${homeInLog}:${nameInLog}` : (own ?? "NAMESPACE:ACCOUNT");

  const [base, subresource] = resource.split("/");
  const what = `${base}${group ? `.${group}` : ""}${subresource ? `/${subresource}` : ""}`;
  const request = `${verb} ${what} ${namespace ? `in namespace ${namespace}` : "across the cluster"}`;
  const [create, role] = namespace ? [`kubectl -n ${namespace} create`, "role"] : ["kubectl create", "clusterrole"];
  const name = `${account.split(":")[1]}-${verb}-${base}`;
  const unset = account.endsWith(":default") ? ` ${theWorkload(evidence)} may just lack its serviceAccountName.` : "";
  const diagnosis = likely(
    "RBACForbidden",
    `${theContainer(evidence)} may not ${request}`,
    `If it should have that right, grant it: ${create} ${role} ${name} --verb=${verb} --resource=${what}, then ${create} ${role}binding ${name} --${role}=${name} --serviceaccount=${account}.${unset}`,
  );

  // A review of the pod's own account says nothing of another user.
  if (!nameInLog || (own && own !== account)) return { ...forbidden(match, evidence), summary: diagnosis.summary };
  const { access } = evidence;
  if (!access || access.state === "notFetched") {
    const object = OBJECT.exec(input)?.[1];
    return { ...diagnosis, wants: [{ kind: "access", verb, group, resource, namespace, name: object }] };
  }
  if (access.state === "present" && !access.value) {
    return {
      ...diagnosis,
      confidence: "Confirmed",
      evidence: [`an access review says that ${account} may not ${request}`],
    };
  }
  if (access.state === "absent") return diagnosis;
  const message =
    access.state === "denied" ? access.detail : `an access review says that ${account} may now ${request}`;
  return { ...diagnosis, notProved: { message } };
}

function forbidden({ input }: RegExpExecArray, evidence: ContainerEvidence): Diagnosis {
  const account = `${namespaceOf(evidence) ?? "NAMESPACE"}:${evidence.pod ? (evidence.pod.spec.serviceAccountName ?? "default") : "ACCOUNT"}`;
  return likely(
    "RBACForbidden",
    quoting(`the API server refuses a request of ${theContainer(evidence)}`, input),
    `See which user the program acts as, and compare kubectl auth can-i --list --as=system:serviceaccount:${account} with the roles that its version needs.`,
  );
}
