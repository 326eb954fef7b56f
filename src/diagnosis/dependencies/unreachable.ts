import type { Diagnosis } from "../../model/diagnosis.ts";
import type { ContainerEvidence, ServiceFacts } from "../../model/evidence.ts";
import { lastLogLines } from "../container-status.ts";
import { quoting, unescaped } from "../log/gist.ts";
import { containerInWorkload, theContainer } from "../names.ts";
import { likely } from "../sign.ts";
import { type Address, addressIn, formatAddress, isLocal } from "./address.ts";

const NEIGHBOURS = 30;
const ABOUT_CONNECTING = /connect|refused|resolve|lookup/i;

/** The innermost cause often leaves it to an outer one to say what it could not reach. */
export function unreachable({ input }: RegExpExecArray, evidence: ContainerEvidence): Diagnosis {
  const address = addressIn(input) ?? addressNear(input, evidence);
  if (address) return unreachableAt(address, evidence);
  return likely(
    "DependencyUnavailable",
    quoting(`${theContainer(evidence)} cannot reach something that it needs`, input),
    `Check that the service it names is running and ready, and that ${containerInWorkload(evidence)} has its right address.`,
  );
}

export function unreachableAt(address: Address, evidence: ContainerEvidence): Diagnosis {
  const name = formatAddress(address);
  const summary = `${theContainer(evidence)} cannot reach ${name}`;
  const user = containerInWorkload(evidence);
  if (isLocal(address)) {
    const advice = `${address.host} is the pod itself. If the server runs elsewhere, give ${user} the name of its Service; if it is another container of this pod, see why that does not listen.`;
    return likely("DependencyUnavailable", summary, advice);
  }
  const advice = `Check that ${name} is up and is the right address for ${user}, and that DNS, NetworkPolicies and firewalls let the pod reach it.`;
  const diagnosis = { ...likely("DependencyUnavailable", summary, advice), dependency: { name } };
  const { service } = evidence;
  if (!service || service.state === "notFetched") {
    return { ...diagnosis, wants: [{ kind: "service", host: address.host.replace(/^\[|\]$/g, "") }] };
  }
  if (service.state === "denied") return { ...diagnosis, notProved: { message: service.detail } };
  if (service.state === "present") return behindService(diagnosis, address, service.value);
  return {
    ...diagnosis,
    confidence: "Confirmed",
    summary: `${summary}: there is no such Service`,
    advice: `Create the Service, or correct the name ${address.host} for ${user}. One in another namespace is called NAME.NAMESPACE; kubectl get services -A lists them.`,
    evidence: [`no Service answers to ${address.host}`],
  };
}

function behindService(diagnosis: Diagnosis, { port }: Address, service: ServiceFacts): Diagnosis {
  const { namespace, ports, readyEndpoints, selector = {} } = service;
  const name = `Service ${namespace}/${service.name}`;
  const known = { ...diagnosis, dependency: { name, service } };
  if (readyEndpoints === 0) {
    const labels = Object.entries(selector).map(([key, value]) => `${key}=${value}`);
    return {
      ...known,
      confidence: "Confirmed",
      summary: `${diagnosis.summary}: ${name} has no ready endpoints`,
      advice:
        labels.length > 0
          ? `Bring up the pods behind ${name}: kubectl -n ${namespace} get pods -l ${labels.join(",")}. If there are none, their workload is missing or scaled to 0, or the selector is wrong.`
          : `${name} has no selector, so see to whatever should write its EndpointSlices.`,
      evidence: [`${name} has no ready endpoints`],
    };
  }
  if (port && ports.length > 0 && !ports.includes(Number(port))) {
    return { ...known, advice: `${name} lists port ${ports.join(", ")}, not ${port}. Use that, or add ${port} to it.` };
  }
  if (readyEndpoints === undefined) return known;
  return {
    ...known,
    advice: `${name} has ready endpoints, so it may have just come back. If this goes on, check its targetPort, NetworkPolicies, and kube-proxy, the network plugin and the firewall on the pod's node.`,
    notProved: { message: `${name} has ready endpoints` },
  };
}

function addressNear(line: string, evidence: ContainerEvidence): Address | undefined {
  const lines = lastLogLines(evidence, 400).map((text) => unescaped(text.slice(0, 1000)));
  const at = lines.lastIndexOf(line);
  if (at < 0) return undefined;
  return [...lines.slice(at + 1, at + NEIGHBOURS), ...lines.slice(Math.max(0, at - NEIGHBOURS), at).reverse()]
    .filter((text) => ABOUT_CONNECTING.test(text) && /Exception|Error\b|Is the server running/.test(text))
    .map(addressIn)
    .find(Boolean);
}
