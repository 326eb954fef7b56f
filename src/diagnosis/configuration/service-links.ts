import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { quoting } from "../log/gist.ts";
import { namespaceOf, theContainer, theWorkload } from "../names.ts";
import { likely, type Sign, signs } from "../sign.ts";

const LINK = /(?:tcp|udp):\/\/(\d{1,3}\.\d{1,3}\.\d{1,3}\.\d{1,3}):\d/;
const VARIABLE = /\b([A-Z][A-Z\d_]{0,62}?)_(?:PORT|SERVICE_PORT|SERVICE_HOST)(?![A-Z])/;
/** Programs also connect to such addresses on purpose. */
const DIALLING = /refused|timed? ?out|unreachable|no route|docker daemon|in use/i;

export const serviceLinkSigns: Sign[] = [
  ...signs(collision, [
    /(?:invalid|\blisten E|pars(?:e|ing)|convert|cast|NumberFormat|ValueError|integer|\bint\b|number|numeric|\bport\b|_PORT\b|too many colons|expected).{0,200}\btcp:\/\/\d{1,3}\.[\d.]{5,11}:\d/i,
    /\btcp:\/\/\d{1,3}\.[\d.]{5,11}:\d.{0,120}(?:invalid|not a (?:valid )?(?:port|number|int)|integer|too many colons|must be|out of range|unknown port|appears to be a URI)/i,
    /:tcp:\/\/\d{1,3}\.[\d.]{5,11}:\d/,
    /(?:unrecogni[sz]ed|unknown|not expected|unexpected|invalid).{0,120}(?:port[._]\d{2,5}[._]tcp|_SERVICE_(?:PORT|HOST)\b)/i,
  ]),
  // Confluent's images refuse to start while KAFKA_PORT or its like is set.
  ...signs(collision, [/\bport is deprecated\. Please use ([A-Z_]{1,40}?)_(?:ADVERTISED_)?LISTENERS/i]),
];

function collision(match: RegExpExecArray, evidence: ContainerEvidence): Diagnosis | undefined {
  const { input } = match;
  const spec = evidence.pod?.spec;
  const address = LINK.exec(input)?.[1];
  const setByHand = address && evidence.container.env?.some(({ value }) => value?.includes(`://${address}:`));
  if (spec?.enableServiceLinks === false || setByHand || DIALLING.test(input)) return undefined;

  const prefix = match[1] ?? VARIABLE.exec(input)?.[1];
  const host = address ?? prefix?.toLowerCase().replaceAll("_", "-");
  const { service } = evidence;
  // Only the Services of the pod's own namespace become variables.
  const found =
    service?.state === "present" && service.value.namespace === namespaceOf(evidence) ? service.value : undefined;
  const stem = found?.name.toUpperCase().replaceAll("-", "_") ?? prefix;
  const variable = stem ? `${stem}_PORT` : "the variable ending in _PORT";
  const diagnosis = likely(
    "ServiceLinkCollision",
    quoting(`${theContainer(evidence)} takes a variable that Kubernetes sets for a Service as its own setting`, input),
    `Set enableServiceLinks: false in the pod spec of ${theWorkload(evidence)}, or set ${variable} in the container's env yourself, or rename ${found ? `Service ${found.name}` : "the Service"}.`,
  );
  if (found) {
    return {
      ...diagnosis,
      confidence: "Confirmed",
      evidence: [`Service ${found.namespace}/${found.name} sets ${variable}`],
    };
  }
  if (!service || service.state === "notFetched")
    return host ? { ...diagnosis, wants: [{ kind: "service", host }] } : diagnosis;
  const message = service.state === "denied" ? service.detail : `no Service in the pod's namespace matches ${host}`;
  return { ...diagnosis, notProved: { message } };
}
