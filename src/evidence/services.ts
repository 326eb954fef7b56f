import { isIP } from "node:net";
import type { KubeReader } from "../kube/access.ts";
import { isStatus } from "../kube/errors.ts";
import type { Part, ServiceFacts } from "../model/evidence.ts";
import type { KubeObject, Labels } from "../model/objects.ts";
import { partOf } from "../kube/parts.ts";

type Reader = Pick<KubeReader, "get" | "list">;

interface Service extends KubeObject {
  spec?: { type?: string; clusterIP?: string; selector?: Labels; ports?: { port: number }[] };
}

interface EndpointSlice extends KubeObject {
  endpoints?: { conditions?: { ready?: boolean } }[] | null;
}

const SERVICES = { apiVersion: "v1", kind: "Service" };
const SERVICE_NAME_LABEL = "kubernetes.io/service-name";
const OUTSIDE: Part<never> = { state: "notFetched", detail: "it is not a Service of this cluster" };

/** The Services that a pod's resolver would try for the name, and whether the name can mean nothing else. */
export function servicesNamedBy(
  host: string,
  podNamespace: string,
): { candidates: { namespace: string; name: string }[]; isClusterName: boolean } {
  const labels = host.toLowerCase().replace(/\.$/, "").split(".");
  if (!labels.every((label) => /^[a-z0-9-]{1,63}$/.test(label)) || labels[0] === "localhost")
    return { candidates: [], isClusterName: false };
  const svc = labels.indexOf("svc", 2);
  const [namespace = "", name = ""] = labels.slice(0, svc < 0 ? undefined : svc).toReversed();
  if (svc >= 0) return { candidates: [{ namespace, name }], isClusterName: true };
  // The last label alone is a Service of the pod's namespace, with or without one of its pods in front.
  const local = { namespace: podNamespace, name: namespace };
  if (labels.length === 1) return { candidates: [local], isClusterName: true };
  if (labels.length > 3) return { candidates: [], isClusterName: false };
  return {
    candidates: labels.length === 2 ? [{ namespace, name }, local] : [{ namespace, name }],
    isClusterName: false,
  };
}

async function byClusterIp(kube: Reader, address: string): Promise<Service | undefined> {
  try {
    for await (const service of kube.list<Service>(SERVICES, { fieldSelector: `spec.clusterIP=${address}` })) {
      if (service.spec?.clusterIP === address) return service;
    }
  } catch (error) {
    // Before Kubernetes 1.31 there is no such selector, and listing every Service costs too much.
    if (!isStatus(error, 400)) throw error;
  }
  return undefined;
}

async function readyEndpointsOf(kube: Reader, { metadata: { namespace, name } }: Service): Promise<number> {
  let ready = 0;
  const slices = { apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", namespace };
  for await (const { metadata, endpoints } of kube.list<EndpointSlice>(slices, {
    labelSelector: `${SERVICE_NAME_LABEL}=${name}`,
  })) {
    if (metadata.labels?.[SERVICE_NAME_LABEL] === name)
      ready += endpoints?.filter(({ conditions }) => conditions?.ready !== false).length ?? 0;
  }
  return ready;
}

/** `host` comes from a log. It is only ever looked up in the API, never connected to. */
export async function lookUpService(kube: Reader, host: string, podNamespace: string): Promise<Part<ServiceFacts>> {
  const { candidates, isClusterName } = servicesNamedBy(host, podNamespace);
  const found = await partOf(async () => {
    if (isIP(host)) return byClusterIp(kube, host);
    for (const candidate of candidates) {
      const service = await kube.get<Service>({ ...SERVICES, ...candidate });
      if (service) return service;
    }
    return undefined;
  });
  if (found.state !== "present") return found.state === "absent" && !isClusterName ? OUTSIDE : found;
  const { metadata, spec } = found.value;
  const ready = spec?.type === "ExternalName" ? undefined : await partOf(() => readyEndpointsOf(kube, found.value));
  const value = {
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    ports: spec?.ports?.map(({ port }) => port) ?? [],
    selector: spec?.selector,
    readyEndpoints: ready?.state === "present" ? ready.value : undefined,
  };
  return { state: "present", value };
}
