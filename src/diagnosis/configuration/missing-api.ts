import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { quoting } from "../log/gist.ts";
import { containerInWorkload, theContainer } from "../names.ts";
import { likely, type Sign, signs } from "../sign.ts";

/** Kubernetes' own groups, whose versions come and go with its releases. */
const BUILT_IN =
  /^(?:[a-z]{1,20}|(?:networking|storage|rbac\.authorization|apiextensions|admissionregistration|certificates|coordination|discovery|events|node|scheduling|flowcontrol\.apiserver)\.k8s\.io)$/;

export const missingApiSigns: Sign[] = [
  ...signs(notServed, [
    /no matches for kind "?(?<name>\w{1,63})"? in version "?(?<group>[a-z\d.-]{1,253})\/(?<version>v\w{1,12})/,
    /no matches for kind "?(?<name>\w{1,63})"? in group "?(?<group>[a-z\d.-]{1,253})/,
    /no matches for (?<group>[a-z\d.-]{1,253})\/(?<version>v\w{1,12})?, (?:Resource|Kind)=(?<name>\w{1,63})?/,
    /could not find the requested resource \((?:get|list|post|put|patch) (?<name>[a-z\d]{1,63})\.(?<group>[a-z\d.-]{1,253})/,
    /(?<![\w.-])(?<group>[a-z\d.-]{1,100})\/(?<version>v\w{1,12}): the server could not find the requested resource/,
    /customresourcedefinitions?(?:\.apiextensions\.k8s\.io)? "(?<name>[a-z\d]{1,63})\.(?<group>[a-z\d.-]{1,253})" not found/i,
  ]),
  ...signs(notServed, [
    /no matches for kind|the server could not find the requested resource|server doesn't have a resource type|server does not support API version|NoKindMatchError/i,
    /\b(?:CRDs?|custom ?resource ?definitions?)\b.{0,120}\b(?:not (?:been |yet )?(?:found|installed|present|registered|available|exist|established)|missing|installed\?|(?:should|must) be installed)/i,
    /\b(?:missing|(?:not|n't|unable to|failed to) find|install(?:ed)?|waiting for|no)(?: [\w./"-]{1,80}){0,4} (?:CRDs?|CustomResourceDefinitions?)\b/i,
    /\/apis\/\S{1,300}.{0,60}(?:Not Found|\b404\b)|API (?:group|version|resource) .{0,100}not (?:found|served|available|registered)/i,
  ]),
];

function notServed({ input, groups = {} }: RegExpExecArray, evidence: ContainerEvidence): Diagnosis {
  const { group, version, name } = groups;
  const container = theContainer(evidence);
  const upgrade = `run a version of ${containerInWorkload(evidence)} that fits this cluster's Kubernetes`;
  if (!group) {
    return likely(
      "MissingAPI",
      quoting(`${container} needs an API that the cluster does not serve`, input),
      `Compare what it asks for with kubectl api-resources. Install the CRDs that belong to its version (helm upgrade does not update them), or ${upgrade}.`,
    );
  }
  const what = `${name ? `${name} in ` : ""}${group}${version ? `/${version}` : ""}`;
  const diagnosis = likely(
    "MissingAPI",
    `${container} needs ${what}, which the cluster does not serve`,
    BUILT_IN.test(group)
      ? `Kubernetes adds and removes API versions; kubectl api-resources --api-group=${group} lists this cluster's. Then ${upgrade}.`
      : `Install the CRDs of ${group} at the version that ${containerInWorkload(evidence)} expects (helm upgrade does not update them), or turn off the feature that uses them.`,
  );
  const { api } = evidence;
  if (!api || api.state === "notFetched") return { ...diagnosis, wants: [{ kind: "api", group, name }] };
  if (api.state === "denied") return { ...diagnosis, notProved: { message: api.detail } };
  if (api.state === "present" && api.value.unavailable) {
    return {
      ...diagnosis,
      notProved: { message: `APIService ${api.value.unavailable.apiService} exists, but is down` },
    };
  }
  const served = api.state === "present" ? api.value.servedVersions : [];
  if (version ? served.includes(version) : served.length > 0) {
    return { ...diagnosis, notProved: { message: `the API server now serves ${what}` } };
  }
  const others = served.length > 0 ? `, only ${served.join(", ")}` : "";
  return { ...diagnosis, confidence: "Confirmed", evidence: [`the API server does not serve ${what}${others}`] };
}
