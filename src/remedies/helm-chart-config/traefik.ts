import type { KeyMove, PackagedChart } from "./packaged-chart.ts";
import { toV2, toV2beta1 } from "./values/metrics.ts";
import type { Value } from "./values/tree.ts";
import { parseValues, writeValues } from "./values/yaml.ts";

const isPortName = (value: Value): boolean => typeof value === "string" && /^[a-z][\w-]*$/i.test(value);
const isScalar = (value: Value): boolean => value !== null && typeof value !== "object";

function rehomed(from: string, to: string, keys: string[]): KeyMove[] {
  return keys.map((key) => ({ old: `${from}.${key}`, new: `${to}.${key}` }));
}

function renamed(parent: string, names: Record<string, string>): KeyMove[] {
  return Object.entries(names).map(([old, name]) => ({ old: `${parent}.${old}`, new: `${parent}.${name}` }));
}

const TEXT_TO_MAP: KeyMove["converts"] = {
  forward: (value) => (typeof value === "string" ? parseValues(value) : value),
  backward: (value) => (value instanceof Map ? writeValues(value) : value),
};

const REDIRECTION = "ports.*.redirections.entryPoint";
/** Where k3s is known to set a tag of its own. */
const TAGS = new Map([
  ["10.14.100", "2.6.1"],
  ["27.0.201+up27.0.2", "2.11.10"],
]);

export const traefik: PackagedChart = {
  name: "traefik",
  crdChart: "traefik-crd",
  namespace: "kube-system",
  known: { since: "9", before: "42" },
  baselines: [
    {
      values: {
        deployment: { podAnnotations: { "prometheus.io/port": "8082", "prometheus.io/scrape": "true" } },
        providers: { kubernetesIngress: { publishedService: { enabled: true } } },
        priorityClassName: "system-cluster-critical",
        image: { repository: "rancher/mirrored-library-traefik" },
        tolerations: [
          { key: "CriticalAddonsOnly", operator: "Exists" },
          { key: "node-role.kubernetes.io/control-plane", operator: "Exists", effect: "NoSchedule" },
          { key: "node-role.kubernetes.io/master", operator: "Exists", effect: "NoSchedule" },
        ],
      },
    },
    { before: "21", values: { rbac: { enabled: true }, ports: { websecure: { tls: { enabled: true } } } } },
    { since: "21", values: { service: { ipFamilyPolicy: "PreferDualStack" } } },
  ],
  registryKey: "global.systemDefaultRegistry",
  // The mirror's tags lack the v of the chart's appVersion.
  tag: { key: "image.tag", of: (version, appVersion) => TAGS.get(version) ?? appVersion?.replace(/^v/, "") },
  droppedKeys: [
    // The packaged chart needs the packaged image.
    ...["name", "registry", "repository", "tag", "digest"].map((key) => ({ key: `image.${key}` })),
    { key: "versionOverride" },
    { key: "global.systemDefaultRegistry" },
    // Switches for what is now always on. Later charts would take the second for a plugin's name.
    { key: "experimental.http3", since: "18" },
    { key: "experimental.plugins.enabled", since: "26" },
  ],
  unsupportedKeys: [
    { key: "certResolvers", before: "10.20.1" },
    // Traefik Hub is another image.
    { key: "hub.token" },
    // It needed a Traefik 3 image in the charts that had it.
    { key: "metrics.openTelemetry" },
    { key: "service.internal", since: "27" },
  ],
  changes: [
    {
      since: "12",
      moves: [
        { old: "autoscaling.metrics", new: "autoscaling.metrics", converts: { forward: toV2, backward: toV2beta1 } },
      ],
    },
    {
      since: "18",
      moves: [{ old: "ports.*.http3", new: "ports.*.http3.enabled", only: isScalar }],
      introduced: ["ports.*.http3.*"],
    },
    { since: "20", moves: [{ old: "rollingUpdate", new: "updateStrategy.rollingUpdate" }] },
    { since: "21", moves: renamed("image", { name: "repository" }) },
    {
      since: "25",
      moves: [{ old: "ports.*.redirectTo", new: "ports.*.redirectTo.port", only: isPortName }],
      introduced: ["ports.*.redirectTo.*"],
      impliedBefore: { "ports.*.redirectTo.permanent": true },
    },
    {
      since: "27",
      moves: [{ old: "ports.*.expose", new: "ports.*.expose.default", only: isScalar }],
      introduced: ["ports.*.expose.*"],
    },
    {
      since: "33",
      moves: [{ old: "certResolvers.*", new: "certificatesResolvers.*.acme" }],
      removed: ["certResolvers"],
      introduced: ["certificatesResolvers"],
    },
    {
      since: "34",
      moves: [
        {
          old: "ports.*.redirectTo.port",
          new: `${REDIRECTION}.to`,
          only: isPortName,
          adds: { [`${REDIRECTION}.scheme`]: "https" },
        },
        ...rehomed("ports.*.redirectTo", REDIRECTION, ["priority", "permanent"]),
      ],
      removed: ["ports.*.redirectTo"],
      introduced: ["ports.*.redirections"],
      impliedBefore: { [`${REDIRECTION}.scheme`]: "https" },
    },
    { since: "39", moves: rehomed("ports.*", "ports.*.http", ["redirections", "tls", "middlewares"]) },
    {
      since: "40",
      moves: [
        ...rehomed("service", "service.spec", ["type", "externalIPs", "loadBalancerSourceRanges", "ipFamilyPolicy"]),
        ...rehomed("service", "service.spec", ["ipFamilies", "loadBalancerClass"]).map((move) => ({
          ...move,
          forwardOnly: true,
        })),
        ...renamed("providers", { kubernetesIngressNginx: "kubernetesIngressNGINX" }),
      ],
    },
    {
      since: "41",
      moves: [
        { old: "logs.general", new: "log" },
        ...renamed("logs.access.filters", {
          statuscodes: "statusCodes",
          retryattempts: "retryAttempts",
          minduration: "minDuration",
        }),
        ...renamed("logs.access.fields", {
          "general.defaultmode": "defaultMode",
          "general.names": "names",
          "headers.defaultmode": "headers.defaultMode",
        }),
        { old: "logs.access", new: "accessLog" },
        { old: "providers.file.content", new: "providers.file.content", converts: TEXT_TO_MAP },
      ],
    },
  ],
  changedDefaults: [
    { since: "33", key: "ports.traefik.port", before: 9000n, after: 8080n, mattersWith: "ports" },
    { since: "33", key: "ports.traefik.exposedPort", before: 9000n, after: 8080n, mattersWith: "ports" },
  ],
  objectKeys: ["ingressRoute.*.enabled", "tlsOptions", "tlsStore"],
  groups: [
    { group: "traefik.containo.us", before: "28" },
    { group: "traefik.io", since: "22.3" },
    // Only Traefik Hub reads these, but the CRDs come with every chart from 28.3 on.
    { group: "hub.traefik.io" },
  ],
};
