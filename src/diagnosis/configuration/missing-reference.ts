import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { quoting } from "../log/gist.ts";
import { kubectl, theContainer, theWorkload } from "../names.ts";
import { likely, type Sign, signs } from "../sign.ts";

export const missingReferenceSigns: Sign[] = [
  ...signs(missingObject, [
    /\b(secret|config ?map)s? ["'](?:([a-z\d-]{1,63})\/)?([a-z\d.-]{1,253})["'] (?:was |is )?(?:not found|does not exist)/i,
    /\b(secret|config ?map) ([a-z\d-]{1,63})\/([a-z\d.-]{1,253}) (?:was |is )?(?:not found|does not exist)/i,
  ]),
  ...signs(missingToken, [/serviceaccount\/(?:token|namespace|ca\.crt)\b.{0,40}no such file/i]),
];

function missingObject(match: RegExpExecArray, evidence: ContainerEvidence): Diagnosis {
  const [, word = "", namespace, name = ""] = match;
  const of = /^s/i.test(word) ? "Secret" : "ConfigMap";
  const create = `create ${of === "Secret" ? "secret generic" : "configmap"} ${name}`;
  const diagnosis = likely(
    "MissingConfigReference",
    `${theContainer(evidence)} asks the API for ${of} ${name}, and does not find it`,
    `Create it (${namespace ? `kubectl -n ${namespace} ${create}` : kubectl(evidence, create)} …), see why whatever should create it has not, or correct its name in ${theWorkload(evidence)}.`,
  );
  if (namespace && namespace !== evidence.pod?.namespace) return diagnosis;
  const { reference } = evidence;
  if (!reference || reference.state === "notFetched") return { ...diagnosis, wants: [{ kind: "reference", of, name }] };
  if (reference.state === "absent") {
    return { ...diagnosis, confidence: "Confirmed", evidence: [`the pod's namespace has no ${of} ${name}`] };
  }
  const message = reference.state === "denied" ? reference.detail : `${of} ${name} exists in the pod's namespace`;
  return { ...diagnosis, notProved: { message } };
}

function missingToken({ input }: RegExpExecArray, evidence: ContainerEvidence): Diagnosis {
  return likely(
    "InvalidConfiguration",
    quoting(`${theContainer(evidence)} has no service account token`, input),
    `Set automountServiceAccountToken: true in the pod spec of ${theWorkload(evidence)}.`,
  );
}
