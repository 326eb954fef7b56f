import type { KubeReader } from "../kube/access.ts";
import { isStatus } from "../kube/errors.ts";
import type { ApiFacts, Part } from "../model/evidence.ts";
import type { KubeObject, ObjectCondition } from "../model/objects.ts";
import { partOf, readPart } from "../kube/parts.ts";

interface ApiService extends KubeObject {
  spec?: { service?: { namespace: string; name: string } };
  status?: { conditions?: ObjectCondition[] };
}

interface Discovery {
  versions?: { version: string }[];
  resources?: { name: string; kind: string; singularName?: string }[];
}

const MAX_VERSIONS = 10;

async function discover(kube: KubeReader, path: string): Promise<Discovery> {
  const file = await kube.readFile(path);
  return file ? (JSON.parse(file.body.toString()) as Discovery) : {};
}

async function outageOf(kube: KubeReader, apiService: string): Promise<ApiFacts["unavailable"]> {
  const found = await readPart<ApiService>(kube, {
    apiVersion: "apiregistration.k8s.io/v1",
    kind: "APIService",
    name: apiService,
  });
  if (found.state !== "present") return undefined;
  const down = found.value.status?.conditions?.find(({ type, status }) => type === "Available" && status === "False");
  return down && { apiService, reason: down.reason, service: found.value.spec?.service };
}

async function factsOf(kube: KubeReader, group: string, name: string | undefined): Promise<ApiFacts> {
  const facts: ApiFacts = { servedVersions: [] };
  const versions = group ? ((await discover(kube, `/apis/${group}`)).versions ?? []) : [{ version: "v1" }];
  const wanted = name?.toLowerCase();
  for (const { version } of versions.slice(0, MAX_VERSIONS)) {
    const apiService = `${version}.${group}`;
    const outage = group ? await outageOf(kube, apiService) : undefined;
    facts.unavailable ??= outage;
    if (outage) continue;
    try {
      const { resources = [] } = await discover(kube, group ? `/apis/${group}/${version}` : `/api/${version}`);
      const names = resources.flatMap((resource) => [
        resource.name,
        resource.kind.toLowerCase(),
        resource.singularName,
      ]);
      if (wanted === undefined || names.includes(wanted)) facts.servedVersions.push(version);
    } catch (error) {
      if (!isStatus(error, 503)) throw error;
      facts.unavailable ??= { apiService };
    }
  }
  return facts;
}

/** `group` comes from a log, and goes into a path. */
export function lookUpApi(kube: KubeReader, group: string, name?: string): Promise<Part<ApiFacts>> {
  if (!/^(?:[a-z0-9][a-z0-9.-]{0,252})?$/.test(group))
    return Promise.resolve({ state: "notFetched", detail: "it is no API group" });
  return partOf(() => factsOf(kube, group, name));
}
