import { describe, expect, it } from "vitest";
import { SEEDED } from "../../../../test/support/objects.ts";
import { Refused } from "../../../model/refused.ts";
import { traefik } from "../traefik.ts";
import { formerDefaults, inLayoutOf, translate } from "./translate.ts";
import { keyName, leavesOf, merged, nested, type Value } from "./tree.ts";
import { readValues } from "./yaml.ts";

import fc from "fast-check";

const read = (text: string) => readValues(text, "the test");
const to = (version: string, text: string) => translate(read(text), traefik, version);
const web = (text: string) => `ports: {web: {${text}}}`;
const REDIRECTION = "redirections: {entryPoint: {to: websecure, scheme: https}}";

describe("a key that changed", () => {
  it.each([
    [
      "11.1.1",
      "autoscaling: {metrics: [{type: Resource, resource: {name: cpu, targetAverageUtilization: 60}}]}",
      "12.0.0",
      "autoscaling: {metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}]}",
    ],
    ["17.0.5", web("http3: true"), "39.0.7", web("http3: {enabled: true}")],
    ["19.0.4", "rollingUpdate: {maxSurge: 2}", "20.3.0", "updateStrategy: {rollingUpdate: {maxSurge: 2}}"],
    [
      "39.0.7",
      "providers: {kubernetesIngressNginx: {enabled: true}}",
      "40.0.0",
      "providers: {kubernetesIngressNGINX: {enabled: true}}",
    ],
    ["24.0.0", web("redirectTo: websecure"), "25.0.0", web("redirectTo: {port: websecure}")],
    ["26.1.0", web("expose: true"), "27.0.0", web("expose: {default: true}")],
    ["32.1.0", "certResolvers: {le: {email: a}}", "33.0.0", "certificatesResolvers: {le: {acme: {email: a}}}"],
    ["33.2.0", web("redirectTo: {port: websecure}"), "34.0.0", web(REDIRECTION)],
    ["20.3.0", web("redirectTo: websecure"), "38.0.2", web(REDIRECTION)],
    ["20.3.0", web("redirectTo: websecure"), "41.4.0", web(`http: {${REDIRECTION}}`)],
    [
      "38.0.2",
      web(`${REDIRECTION}, tls: {enabled: true}, middlewares: [a]`),
      "39.0.0",
      web(`http: {${REDIRECTION}, tls: {enabled: true}, middlewares: [a]}`),
    ],
    [
      "39.0.7",
      "service: {type: NodePort, externalIPs: [a], loadBalancerSourceRanges: [b], spec: {clusterIP: c}}",
      "40.0.0",
      "service: {spec: {type: NodePort, externalIPs: [a], loadBalancerSourceRanges: [b], clusterIP: c}}",
    ],
    ["40.1.0", "logs: {general: {level: INFO}}", "41.0.0", "log: {level: INFO}"],
    [
      "40.1.0",
      "logs: {access: {enabled: true, fields: {general: {defaultmode: drop}}}}",
      "41.0.0",
      "accessLog: {enabled: true, fields: {defaultMode: drop}}",
    ],
    [
      "40.1.0",
      'providers: {file: {content: "http:\\n  a: b\\n"}}',
      "41.0.0",
      "providers: {file: {content: {http: {a: b}}}}",
    ],
  ])("is for %s %s, and for %s %s", (older, oldForm, newer, newForm) => {
    expect(to(newer, oldForm).values).toEqual(read(newForm));
    expect(to(newer, oldForm).translated).not.toEqual([]);
    expect(to(older, newForm).values).toEqual(read(oldForm));
    expect(to(older, oldForm)).toEqual({ values: read(oldForm), translated: [], dropped: [] });
    expect(to(newer, newForm)).toEqual({ values: read(newForm), translated: [], dropped: [] });
  });

  it("names the image by the key of the version", () => {
    expect(inLayoutOf(read("image: {repository: a}"), traefik, "20.3.0")).toEqual(read("image: {name: a}"));
    expect(inLayoutOf(read("image: {name: a}"), traefik, "21.0.0")).toEqual(read("image: {repository: a}"));
  });

  it("keeps the former port of the entry point traefik, unless it is set", () => {
    const pinned = (text: string, from: string, version: string) => formerDefaults(read(text), traefik, from, version);
    const values = "ports: {traefik: {exposedPort: 1}}";
    expect(pinned(values, "32.0.0", "33.0.0")).toEqual(read("ports: {traefik: {port: 9000}}"));
    expect(pinned(values, "33.0.0", "27.0.2")).toEqual(read("ports: {traefik: {port: 8080}}"));
    expect(pinned(values, "33.0.0", "34.2.0").size).toBe(0);
    expect(pinned("a: b", "32.0.0", "33.0.0").size).toBe(0);
  });
});

it("drops image overrides, and says so", () => {
  expect(to("34.2.0", "image: {name: a, registry: b, tag: v2, pullPolicy: Always}")).toEqual({
    values: read("image: {pullPolicy: Always}"),
    translated: [],
    dropped: ["image.name", "image.registry", "image.tag"],
  });
});

it("keeps a null, which removes a default", () => {
  expect(to("39.0.7", "{a: null, ports: {b: {tls: null}}}").values).toEqual(
    read("{a: null, ports: {b: {http: {tls: null}}}}"),
  );
});

it.each([
  ["20.3.0", web("redirectTo: {port: websecure, priority: 5}"), "redirectTo.priority"],
  ["25.0.0", web("expose: {default: true, internal: true}"), "expose.internal"],
  ["27.0.2", web("redirections: {entryPoint: {to: websecure, scheme: http}}"), "scheme"],
  ["27.0.2", web('redirections: {entryPoint: {to: ":443"}}'), "entryPoint.to"],
  ["27.0.2", "certificatesResolvers: {a: {tailscale: true}}", "tailscale"],
  ["10.14.100", "certResolvers: {le: {email: a}}", "certResolvers.le.email"],
  ["34.2.0", "hub: {token: a}", "hub.token"],
  ["40.1.0", "service: {type: NodePort, spec: {type: ClusterIP}}", "service.spec.type"],
  ["41.0.0", 'providers: {file: {content: "a: {{ env }}"}}', "providers.file.content"],
])("refuses for %s %s", (version, text, key) => {
  expect(() => to(version, text)).toThrow(key);
});

it("loses no key unreported", () => {
  const keys = [
    "redirectTo",
    "redirectTo.port",
    "redirectTo.permanent",
    "expose",
    "expose.default",
    "port",
    "tls.enabled",
    "redirections.entryPoint.to",
    "redirections.entryPoint.scheme",
    "http.tls.options",
    "http.middlewares",
  ]
    .map((key) => `ports.web.${key}`)
    .concat("image.tag", "certResolvers.le.email", "certificatesResolvers.le.acme.storage", "service.type")
    .concat("service.spec.externalIPs", "logs.general.level", "log.format", "accessLog.enabled", "__proto__.a");
  const key = fc.oneof(
    { weight: 4, arbitrary: fc.constantFrom(...keys).map((dotted) => dotted.split(".")) },
    fc.array(fc.string({ minLength: 1 }), { minLength: 1, maxLength: 3 }),
  );
  const value = fc.constantFrom<Value>("websecure", "https", true, 7n, null, ["a"], new Map());
  const version = fc.integer({ min: 9, max: 41 }).map((major) => `${major}.0.0`);
  let translations = 0;
  fc.assert(
    fc.property(fc.array(fc.tuple(key, value), { minLength: 1, maxLength: 5 }), version, (entries, target) => {
      const values = merged(...entries.map(([path, each]) => nested(path, each)));
      let result;
      try {
        result = translate(values, traefik, target);
      } catch (error) {
        expect(error).toBeInstanceOf(Refused);
        return;
      }
      translations += result.translated.length;
      const after = new Map(leavesOf(result.values).map((leaf) => [keyName(leaf.path), leaf.value]));
      for (const leaf of leavesOf(values)) {
        const name = keyName(leaf.path);
        if (result.dropped.includes(name)) continue;
        const place = result.translated.find(({ from }) => from === name)?.to ?? name;
        const isFilled = leaf.value instanceof Map && [...after.keys()].some((each) => each.startsWith(`${place}.`));
        if (!isFilled) expect(after.get(place)).toEqual(leaf.value);
      }
    }),
    SEEDED,
  );
  expect(translations).toBeGreaterThan(50);
});

it("moves Service fields into spec, which every version takes", () => {
  const inSpec = "service: {spec: {loadBalancerClass: a, ipFamilies: [IPv6]}}";
  expect(to("40.0.0", "service: {loadBalancerClass: a, ipFamilies: [IPv6]}").values).toEqual(read(inSpec));
  expect(to("20.3.0", inSpec).values).toEqual(read(inSpec));
});

it("refuses an old autoscaling metric that is not a resource's", () => {
  const metric = "autoscaling: {metrics: [{type: Pods, pods: {metricName: a, targetAverageValue: 1}}]}";
  expect(() => to("27.0.2", metric)).toThrow("autoscaling.metrics");
  expect(to("10.14.1", metric).translated).toEqual([]);
});

it("drops a switch that a later chart would take for a plugin", () => {
  const values = "experimental: {plugins: {enabled: false}}";
  expect(to("27.0.2", values).dropped).toEqual(["experimental.plugins.enabled"]);
  expect(to("25.0.0", values).dropped).toEqual([]);
});
