import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { quoting } from "../log/gist.ts";
import { containerInWorkload, theContainer } from "../names.ts";
import { likely, type Sign, signs } from "../sign.ts";

const PORT = /(?:\bport[ =:"]{1,3}|(?:\d\.\d{1,3}|\]|[\s:*"]|localhost):|', )(\d{2,5})\b/i;

export const portSigns: Sign[] = signs(portInUse, [
  /address (?:is )?(?:already )?in use|\bEADDRINUSE\b|AddrInUse|AddressInUseException|PortInUseException/i,
  /\bport\b.{0,40}\b(?:already (?:in use|allocated|bound|taken|used|occupied)|(?:is|was) (?:in use|occupied|busy))/i,
  /another (?:\w{1,20} ){1,2}(?:already )?(?:running|listening) on (?:one of the )?port|Connection in use: \(|could not bind (?:to )?port|Only one usage of each socket address/i,
]);

function portInUse({ input }: RegExpExecArray, evidence: ContainerEvidence): Diagnosis {
  const number = PORT.exec(input)?.[1];
  const port = number ? `port ${number}` : "the port";
  const spec = evidence.pod?.spec;
  const others = (spec?.containers ?? []).map(({ name }) => name).filter((name) => name !== evidence.container.name);
  const onNode = `find what holds ${port} on the node with ss -tulpn`;
  const holder = spec?.hostNetwork
    ? `The pod uses hostNetwork, so ${onNode}.`
    : others.length > 0
      ? `The containers of a pod share their ports, so see whether ${others.join(" or ")} listens on ${port}.`
      : `See whether the program opens ${port} twice; with hostNetwork, ${onNode}.`;
  return likely(
    "PortInUse",
    quoting(`${theContainer(evidence)} finds its port taken`, input),
    `${holder} Stop that listener, or give ${containerInWorkload(evidence)} another port.`,
  );
}
