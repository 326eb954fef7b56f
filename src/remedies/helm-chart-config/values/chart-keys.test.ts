import { expect, it } from "vitest";
import { chartKeysOf, unreadKeys } from "./chart-keys.ts";
import { readValues } from "./yaml.ts";

const DEFAULTS = `
ports:
  web: {port: 80, expose: {default: true}}
  websecure: {port: 443, http3: {enabled: false}}
service: {type: LoadBalancer, annotations: {}}
securityContext: {runAsUser: 1}
readinessProbe: {periodSeconds: 1}
updateStrategy: {rollingUpdate: {maxSurge: 1}}
affinity:
serviceMonitor: {enabled: false, interval: 1m}
`;
const TEMPLATE = `
{{- range $name, $config := .Values.ports }}{{ index $config.expose "x" }}{{ $config.nodePort }}{{ end }}
{{- with .Values.securityContext }}
securityContext:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{ toYaml .Values.readinessProbe }} {{ .Values.updateStrategy.rollingUpdate }} {{ .Values.nameOverride }}`;
const CHART = chartKeysOf(
  new Map([
    ["values.yaml", Buffer.from(DEFAULTS)],
    ["templates/all.yaml", Buffer.from(TEMPLATE)],
    ["README.md", Buffer.from(".Values.globalArguments")],
  ]),
);
const unread = (text: string) => unreadKeys(readValues(text, "the test"), CHART);

it.each([
  "service: {type: NodePort, annotations: {any/name: a}}",
  "ports: {ssh: {port: 22, nodePort: 30022, expose: {internal: true}}}",
  "securityContext: {seccompProfile: {type: a}}",
  "readinessProbe: {timeoutSeconds: 2}",
  "affinity: {nodeAffinity: {a: b}}",
  "nameOverride: a",
  "ports: {websecure: {http3: false}, web: null}",
  "gone: null",
  "serviceMonitor: {enabled: false, interval: 5s}",
])("takes %s", (text) => {
  expect(unread(text)).toEqual([]);
});

it.each([
  ["serviceMonitor: {interval: 5s}", "serviceMonitor.interval"],
  ["globalArguments: [a]", "globalArguments"],
  ["rollingUpdate: {maxSurge: 2}", "rollingUpdate.maxSurge"],
  ["service: {loadBalancerClass: a}", "service.loadBalancerClass"],
  ["ports: {ssh: {prot: 22}}", "ports.ssh.prot"],
])("reports %s", (text, key) => {
  expect(unread(text)).toEqual([key]);
});

it.each([
  ["ports: {ssh: {http3: true}}", "a map at ports.ssh.http3"],
  ["service: {type: {name: a}}", "no map at service.type"],
])("refuses %s", (text, words) => {
  expect(() => unread(text)).toThrow(words);
});
