// Small charts that behave as Traefik's: upstream's, and the two that k3s packages, at the time of a bug report and today.
import { rm } from "node:fs/promises";
import { stringify } from "yaml";
import { type AnyObject, type Cluster, pushImage } from "../cluster/index.ts";
import { crd } from "./api.ts";
import { type Chart, publishChart, staticFile } from "./charts.ts";
import { serveRepository } from "./node-server.ts";
import { removeCrds } from "./server.ts";

export const TRAEFIK_API = "traefik.containo.us/v1alpha1";
const KINDS = ["IngressRoute", "Middleware", "TLSOption"];
export const PACKAGED_VERSION = "20.3.1+up20.3.0";

/** Values with which the packaged chart does not render. */
export const UNRENDERABLE = { deployment: { kind: "StatefulSet" } };
/** An item of `additionalArguments` with which the packaged chart's pod crashes. */
export const CRASHING_ARGUMENT = "--no-such-flag";

/** CRDs whose schemas differ with `description`. */
export function crdsOf(apiVersion: string, kinds: string[], description: string): AnyObject[] {
  const spec = { type: "object", description, "x-kubernetes-preserve-unknown-fields": true };
  return kinds.map((kind) => crd(apiVersion, kind, { spec }));
}

export function filesIn(folder: "crds" | "templates", objects: AnyObject[]): Record<string, string> {
  return Object.fromEntries(objects.map((each) => [`${folder}/${each.metadata?.name}.yaml`, stringify(each)]));
}

export const TRAEFIK_CRDS = crdsOf(TRAEFIK_API, KINDS, "As k3s packages it");

/** Fails with any Helm that the tests have. */
export const HELM_VERSION_CHECK = `{{- if semverCompare "<9.0.0-0" .Capabilities.HelmVersion.Version }}
{{- fail "ERROR: Helm >= 9.0.0 is required" }}
{{- end }}`;

/** Helm creates what is in `crds/` before it renders, and with no ownership marks. */
const UPSTREAM: Chart = {
  name: "traefik",
  version: "20.5.3",
  files: {
    ...filesIn("crds", crdsOf(TRAEFIK_API, KINDS, "As upstream has it")),
    "templates/deployment.yaml": HELM_VERSION_CHECK,
  },
};

function packagedCrds(lastIsConditional: boolean): Chart {
  const templates = Object.entries(filesIn("templates", TRAEFIK_CRDS)).map(([path, text], index): [string, string] => {
    const isConditional = lastIsConditional && index === KINDS.length - 1;
    return [path, isConditional ? `{{- if not .Values.slim }}\n${text}{{- end }}` : text];
  });
  return { name: "traefik-crd", version: PACKAGED_VERSION, files: Object.fromEntries(templates) };
}

const DEFAULTS = {
  deployment: { kind: "Deployment" },
  additionalArguments: [],
  ingressRoute: { dashboard: { enabled: true } },
  logs: { general: { level: "ERROR" } },
  pilot: { token: "" },
  ports: { web: {} },
};

const CHECKS = `{{- range list ${KINDS.map((kind) => `"${kind}"`).join(" ")} }}
{{- if not ($.Capabilities.APIVersions.Has (print "${TRAEFIK_API}/" .)) }}
{{- fail "Required CRDs are missing. Please install the corresponding CRD chart before installing this chart." }}
{{- end }}
{{- end }}
{{- if ne .Values.deployment.kind "Deployment" }}
{{- fail "ERROR: deployment.kind must be Deployment" }}
{{- end }}`;

/** Up to version 27 the chart makes a route to its dashboard, so that the CRD of routes has an object. */
const DASHBOARD = `{{- if .Values.ingressRoute.dashboard.enabled }}
apiVersion: ${TRAEFIK_API}
kind: IngressRoute
metadata: {name: traefik-dashboard, annotations: {helm.sh/hook: "post-install,post-upgrade"}}
spec: {entryPoints: [traefik]}
{{- end }}`;

const ARGUMENTS = `- --log.level={{ .Values.logs.general.level }}
            {{- with .Values.pilot.token }}
            - --pilot.token={{ . }}
            {{- end }}
            {{- with .Values.ports.web.redirectTo }}
            - --entrypoints.web.http.redirections.entryPoint.to={{ . }}
            {{- end }}`;

/** It runs `image`, whatever `.Values.image` says. */
const deployment = (image: string, args: string) => `apiVersion: apps/v1
kind: Deployment
metadata: {name: traefik}
spec:
  selector: {matchLabels: {app: traefik}}
  template:
    metadata: {labels: {app: traefik}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: traefik
          image: ${image}
          args:
            ${args}
            {{- range .Values.additionalArguments }}
            - {{ quote . }}
            {{- end }}
`;

const PROGRAM = `case "$*" in *${CRASHING_ARGUMENT}*) echo "failed to decode configuration from flags"; exit 1 ;; esac
sleep 2147483647`;

function chartsOfTheReport(image: string, withConditionalCrd: boolean): [Chart, Chart, Chart] {
  const files = {
    "values.yaml": JSON.stringify(DEFAULTS),
    "templates/checks.yaml": CHECKS,
    "templates/dashboard.yaml": DASHBOARD,
    "templates/deployment.yaml": deployment(image, ARGUMENTS),
  };
  return [UPSTREAM, { name: "traefik", version: PACKAGED_VERSION, files }, packagedCrds(withConditionalCrd)];
}

/** Upstream's Hub CRDs have fields that the packaged ones lack, so they can be adopted only once they are seen to be empty. */
function todaysCrds(hubFields: string[]): AnyObject[] {
  const properties = Object.fromEntries(hubFields.map((field) => [field, { type: "string" }]));
  return [
    ...crdsOf("traefik.io/v1alpha1", ["IngressRoute", "Middleware"], hubFields.join()),
    crd("hub.traefik.io/v1alpha1", "APIAuth", { spec: { type: "object", properties } }),
  ];
}

const only = (properties: object) => ({ type: "object", additionalProperties: false, properties });
const TODAYS_SCHEMA = {
  properties: { ports: { additionalProperties: only({ http: {}, http3: only({ enabled: {} }) }) } },
};
const TODAYS_DEFAULTS = {
  additionalArguments: [],
  ingressRoute: { dashboard: { enabled: false } },
  ports: {
    web: { http: { redirections: { entryPoint: {} } } },
    websecure: { http: { tls: { enabled: true } }, http3: { enabled: false } },
  },
  service: { type: "ClusterIP" },
};
const TODAYS_ARGUMENTS = `- --entrypoints.websecure.http3={{ .Values.ports.websecure.http3.enabled }}
            - --entrypoints.web.http.redirections.entryPoint.to={{ .Values.ports.web.http.redirections.entryPoint.to }}`;
const SERVICE = `apiVersion: v1
kind: Service
metadata: {name: traefik}
spec: {type: {{ .Values.service.type }}, ports: [{port: 80}]}`;

function chartsOfToday(image: string): [Chart, Chart, Chart] {
  const version = "39.0.701+up39.0.7";
  const upstream = {
    ...filesIn("crds", todaysCrds(["jwt", "ldap"])),
    "values.schema.json": JSON.stringify(TODAYS_SCHEMA),
  };
  const packaged = {
    "values.yaml": JSON.stringify(TODAYS_DEFAULTS),
    "templates/deployment.yaml": deployment(image, TODAYS_ARGUMENTS),
    "templates/service.yaml": SERVICE,
  };
  return [
    { name: "traefik", version: "41.3.0", files: upstream },
    { name: "traefik", version, files: packaged },
    { name: "traefik-crd", version, files: filesIn("templates", todaysCrds(["jwt"])) },
  ];
}

/**
 * Serves the packaged charts beside the API, and upstream's from the repository at `repo`. A conditional CRD is adopted
 * only once Helm has named it, so its install cannot pass before the kubelet's first long pause.
 */
export async function publishTraefik(cluster: Cluster, { withConditionalCrd = false, ofToday = false } = {}) {
  const { reference } = await pushImage(cluster, "k3s/traefik:2.9.4", { platforms: ["amd64"], script: PROGRAM });
  const [upstream, packaged, crds] = ofToday
    ? chartsOfToday(reference)
    : chartsOfTheReport(reference, withConditionalCrd);
  const repository = await serveRepository(upstream);
  return {
    repo: repository.url,
    packagedUrl: await publishChart(cluster, packaged),
    packagedCrdsUrl: await publishChart(cluster, crds),
    async withdraw(): Promise<void> {
      repository.stop();
      for (const chart of [packaged, crds]) await rm(staticFile(cluster, chart));
    },
  };
}

/** Removes both releases and the CRDs, whoever made them. */
export async function removeTraefik(cluster: Cluster): Promise<void> {
  const releases = new URLSearchParams({ labelSelector: "owner=helm,name in (traefik,traefik-crd)" }).toString();
  await cluster.api("DELETE", `/api/v1/namespaces/kube-system/secrets?${releases}`);
  await cluster.remove("apps/v1", "Deployment", "kube-system", "traefik");
  await cluster.remove("v1", "Service", "kube-system", "traefik");
  await removeCrds(cluster, [...TRAEFIK_CRDS, ...todaysCrds([])]);
}
