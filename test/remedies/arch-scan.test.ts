import { execFile } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { V1PodSpec } from "@kubernetes/client-node";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import type { ScanReport } from "../../src/archscan/report.ts";
import {
  type AnyObject,
  eventually,
  type ImageOptions,
  type PrivateCluster,
  pushImage,
  startControlPlane,
} from "../cluster/index.ts";
import { podmend, type Ran } from "../support/command.ts";
import { startInjector } from "../support/injector.ts";
import { type Kind, workload } from "../support/manifests.ts";
import { environmentIn, PODMEND } from "../support/operator.ts";
import { type Fault, GATE_BODY, GATE_LOGIN, startRegistryGate } from "../support/registry-gate.ts";

const SCAN = ["arch-scan", "--platform", "linux/arm64"];
const BOTH = ["amd64", "arm64"];
const FOREIGN_TOOL = { "/opt/tool": { elf: "amd64" } } as const;
const ENTRYPOINT = { "/docker-entrypoint.sh": { content: '#!/bin/sh\nexec "$@"\n' } };
const IMAGES: Record<string, ImageOptions> = {
  "good:1.0.0": { platforms: BOTH },
  "single:1.0.0": { platforms: ["amd64"] },
  "single:1.0.0-arm64": { platforms: ["arm64"] },
  "liar:2.0.0": { platforms: ["amd64", "arm64=amd64"] },
  "liar:2.0.1": { platforms: ["amd64", "arm64=amd64"] },
  "liar:2.0.2": { platforms: BOTH },
  "stuck:1.0.0": { platforms: ["amd64"], index: true },
  "stuck:1.0.1": { platforms: BOTH, program: "/another-program" },
  "stuck:2.0.0": { platforms: BOTH },
  "toolbox:1.0.0": { platforms: BOTH, files: FOREIGN_TOOL },
  "wrapped:1.0.0": {
    platforms: BOTH,
    files: { ...FOREIGN_TOOL, ...ENTRYPOINT },
    entrypoint: ["/docker-entrypoint.sh"],
    cmd: ["/app"],
  },
  "script:1.0.0": { platforms: BOTH, files: { "/go.sh": { content: "#!/bin/sh\n/app\n" } }, entrypoint: ["/go.sh"] },
  "armv7:1.0.0": { platforms: ["amd64", "arm/v7"] },
  "modest:1.0.0": { platforms: ["amd64=arm64"] },
};

type Gate = Awaited<ReturnType<typeof startRegistryGate>>;
let cluster: PrivateCluster;
const image = (name: string, host = cluster.registry): string => `${host}/scan/${name}`;

// No node is needed: the scan reads specs, and the controllers make pods without one.
beforeAll(async () => {
  cluster = await startControlPlane();
  for (const [name, options] of Object.entries(IMAGES)) await pushImage(cluster, `scan/${name}`, options);
});
afterAll(() => cluster.stop());

async function gate(fault?: Fault): Promise<Gate> {
  const started = await startRegistryGate(cluster.registry, fault);
  onTestFinished(() => started.stop());
  return started;
}

async function deploy(namespace: string, ...objects: AnyObject[]): Promise<void> {
  await cluster.createNamespace(namespace);
  await cluster.apply(...objects.map((object) => ({ ...object, metadata: { ...object.metadata, namespace } })));
}

function podsExist(namespace: string, count: number): Promise<void> {
  return eventually(`${namespace} has its pods`, async () => {
    expect(await cluster.list("v1", "Pod", namespace)).toHaveLength(count);
  });
}

function reportIn({ code, stdout, stderr }: Ran): ScanReport & Ran {
  if (!stdout) throw new Error(`podmend arch-scan ended with ${code}: ${stderr}`);
  return { ...(JSON.parse(stdout) as ScanReport), code, stdout, stderr };
}

async function scanCluster(...args: string[]): Promise<ScanReport & Ran> {
  return reportIn(await podmend(cluster, ...SCAN, "-o", "json", ...args));
}

/** With no kubeconfig at all. */
function offline(input: string | Buffer, ...args: string[]): Promise<Ran> {
  const env = { ...environmentIn(cluster.stateDir), KUBECONFIG: "/nonexistent/kubeconfig" };
  return new Promise((resolve) => {
    execFile(process.execPath, [PODMEND, ...args], { env, timeout: 60_000 }, (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code ?? Number.NaN) : 0, stdout, stderr }),
    )
      .stdin?.on("error", () => {})
      .end(input);
  });
}

const yamlOf = (objects: object[]): string => objects.map((object) => stringify(object)).join("---\n");

async function scanManifests(objects: object[], ...args: string[]): Promise<ScanReport & Ran> {
  return reportIn(await offline(yamlOf(objects), ...SCAN, "-f", "-", "-o", "json", ...args));
}

async function save(name: string, content: string | Buffer): Promise<string> {
  const path = join(cluster.stateDir, "manifests", name);
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, content);
  return path;
}

function pullSecret(host: string): AnyObject {
  const stringData = { ".dockerconfigjson": JSON.stringify({ auths: { [host]: GATE_LOGIN } }) };
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "pull" },
    type: "kubernetes.io/dockerconfigjson",
    stringData,
  };
}

function running(name: string, container: object, more: Partial<V1PodSpec> = {}): V1PodSpec {
  return { containers: [{ name: "main", image: image(name), ...container }], ...more };
}

describe("good, single-platform, mislabelled and unreachable images", () => {
  const four = (down: Gate): AnyObject[] => [
    workload("Deployment", "good", image("good:1.0.0")),
    workload("Deployment", "single", image("single:1.0.0")),
    workload("Deployment", "liar", image("liar:2.0.0")),
    workload("Deployment", "away", image("good:1.0.0", down.address)),
  ];

  function expectToldApart(report: ScanReport & Ran, down: Gate): void {
    expect(report).toMatchObject({
      code: 1,
      findings: [
        {
          target: { kind: "Deployment", name: "liar" },
          container: "main",
          cause: "WrongArchitecture",
          confidence: "Confirmed",
          verdict: "Mislabelled",
          summary: `${image("liar:2.0.0")} is listed for linux/arm64, but /app in it is an x86-64 binary`,
          replacement: image("liar:2.0.2"),
        },
        {
          target: { name: "single" },
          verdict: "NoBuild",
          replacement: image("single:1.0.0-arm64"),
          advice: expect.stringContaining("not proved for linux/amd64"),
        },
      ],
      unchecked: [{ image: image("good:1.0.0", down.address) }],
      fine: [{ image: image("good:1.0.0") }],
      scanned: { workloads: 4, images: { Mislabelled: 1, NoBuild: 1, Unchecked: 1, Fine: 1 } },
    });
  }

  test("are told apart in a cluster", async () => {
    const down = await gate("down");
    await deploy("four", ...four(down));
    await podsExist("four", 4);
    expectToldApart(await scanCluster("-n", "four"), down);

    const { stdout, stderr } = await podmend(cluster, ...SCAN, "-n", "four");
    expect(stdout).toMatch(/^Mislabelled .*liar:2\.0\.0\n[^]*\nNo build .*single:1\.0\.0\n[^]*\nNot checked\n/);
    expect(stdout).toContain("Scanned namespace four for linux/arm64: 4 workloads, 4 images.");
    expect(stdout).toMatch(/1 mislabelled, 1 with no build, 1 not checked, 1 fine\.\n$/);
    expect(stderr).toContain("Checking images: 4 of 4");

    const dump = await cluster.kubectl(["get", "all", "-n", "four", "-o", "yaml"]);
    expectToldApart(reportIn(await offline(dump, ...SCAN, "-f", "-", "-o", "json")), down);
  });

  test("are told apart in manifests, with no cluster", async () => {
    const down = await gate("down");
    expectToldApart(await scanManifests(four(down)), down);
  });

  test("give exit codes that a pipeline can use", async () => {
    const [good = {}, , , away = {}] = four(await gate("down"));
    const { code, stdout } = await offline(yamlOf([good]), ...SCAN, "-f", "-", "-o", "yaml");
    expect([code, parse(stdout)]).toMatchObject([0, { findings: [], unchecked: [] }]);
    expect((await scanManifests([good, away])).code).toBe(3);
  });
});

describe("in a cluster", () => {
  test("every kind is read once, and the registry is asked once for each image", async () => {
    const counted = await gate();
    const liar = image("liar:2.0.0", counted.address);
    const good = image("good:1.0.0", counted.address);
    const kinds: Kind[] = ["CronJob", "DaemonSet", "Deployment", "Job", "Pod", "ReplicaSet", "StatefulSet"];
    const ownerReferences = [{ apiVersion: "db.test/v1", kind: "Database", name: "db", uid: "1", controller: true }];
    await deploy(
      "kinds",
      ...kinds.map((kind) => workload(kind, kind.toLowerCase(), liar)),
      workload("Deployment", "idle", liar, { spec: { replicas: 0 } }),
      workload(
        "Deployment",
        "init",
        { initContainers: [{ name: "setup", image: liar }], containers: [{ name: "main", image: good }] },
        { spec: { replicas: 3 } },
      ),
      ...["db-0", "db-1"].map((name) => workload("Pod", name, liar, { metadata: { ownerReferences } })),
    );
    await podsExist("kinds", 10);

    const { findings, unchecked } = await scanCluster("-n", "kinds");
    expect(findings.map(({ usedBy }) => usedBy).toSorted()).toEqual(
      [
        ...kinds.map(
          (kind) =>
            `${kind} kinds/${kind.toLowerCase()}, container main${kind === "DaemonSet" ? ", with no pods" : ""}`,
        ),
        "Database kinds/db, container main",
        "Deployment kinds/idle, container main, with no pods",
        "Deployment kinds/init, container setup",
      ].toSorted(),
    );
    expect(unchecked).toEqual([]);
    expect(counted.requests).toContain("HEAD /v2/scan/liar/manifests/2.0.0");
    expect(counted.requests).toEqual([...new Set(counted.requests)]);
  });

  test("an injected sidecar is found, and its injector named", async () => {
    await cluster.createNamespace("mesh");
    onTestFinished(
      await startInjector(cluster, "mesh-injector", "mesh", { name: "proxy", image: image("liar:2.0.0") }),
    );
    const options = { podMetadata: { labels: { inject: "true" } } };
    await deploy(
      "mesh",
      workload("Deployment", "web", image("good:1.0.0"), { ...options, spec: { replicas: 3 } }),
      workload("Pod", "bare", image("good:1.0.0"), options),
      workload("StatefulSet", "store", image("good:1.0.0"), options),
    );
    await podsExist("mesh", 5);

    const { findings } = await scanCluster("-n", "mesh");
    const injector = "MutatingWebhookConfiguration mesh-injector";
    expect(findings).toMatchObject(
      ["web", "bare", "store"].map((name) => ({
        target: { name },
        container: "proxy",
        injector,
        advice: expect.stringContaining(injector),
      })),
    );
    expect(findings[0]?.action).toBeUndefined();
  });

  test("the scope is the current namespace unless -n or -A says otherwise", async () => {
    await deploy(
      "elsewhere",
      workload("CronJob", "report", running("stuck:1.0.0", {}, { imagePullSecrets: [{ name: "no/name" }] })),
    );
    const current = await podmend(cluster, ...SCAN);
    expect(current).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("namespace default (the current one; -A scans all)"),
    });
    const all = await scanCluster("-A");
    expect(all.scanned.scope).toBe("all namespaces");
    expect(all.findings.map(({ target }) => target.namespace)).toContain("elsewhere");
    expect(await podmend(cluster, ...SCAN, "-n", "elsewere")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("there is no namespace elsewere"),
    });
  });

  test("pull secrets serve their own namespace, and what may not be read is unchecked", async () => {
    const { address } = await gate("private");
    const secretImage = image("good:1.0.0", address);
    const pod = { containers: [{ name: "main", image: secretImage }], imagePullSecrets: [{ name: "pull" }] };
    const rbac = "rbac.authorization.k8s.io";
    await deploy("keyless", workload("CronJob", "web", pod));
    await deploy(
      "keyed",
      pullSecret(address),
      workload("Deployment", "web", pod),
      {
        apiVersion: `${rbac}/v1`,
        kind: "Role",
        metadata: { name: "look" },
        rules: [{ apiGroups: ["apps"], resources: ["*"], verbs: ["list"] }],
      },
      {
        apiVersion: `${rbac}/v1`,
        kind: "RoleBinding",
        metadata: { name: "look" },
        roleRef: { apiGroup: rbac, kind: "Role", name: "look" },
        subjects: [{ kind: "ServiceAccount", namespace: "keyed", name: "default" }],
      },
    );

    const all = await scanCluster("-A");
    expect(all.fine).toContainEqual({ image: secretImage, usedBy: ["Deployment keyed/web, container main"] });
    expect(all.unchecked).toContainEqual(expect.objectContaining({ usedBy: ["CronJob keyless/web, container main"] }));
    expect(all.stdout + all.stderr).not.toMatch(new RegExp(`${GATE_LOGIN.password}|${GATE_BODY}`));

    const kubeconfig = await cluster.kubeconfigFor("keyed", "default");
    await eventually("the role is in force", async () => {
      expect(await scanCluster("--kubeconfig", kubeconfig)).toMatchObject({
        code: 3,
        fine: [],
        unchecked: [
          { what: "the CronJobs" },
          { what: "the Jobs" },
          { what: "the Pods, and so any injected sidecars" },
          { image: secretImage, why: expect.stringContaining("may not read the pull secret pull") },
        ],
      });
    });
  });
});

describe("the verdict", () => {
  test("is about the program that the container really starts", async () => {
    const mounted = { command: ["/scripts/run"], volumeMounts: [{ name: "scripts", mountPath: "/scripts" }] };
    const cases: [name: string, pod: V1PodSpec, expected: string][] = [
      ["unused-tool", running("toolbox:1.0.0", {}), "Fine"],
      ["command", running("toolbox:1.0.0", { command: ["/opt/tool"] }), "Mislabelled"],
      ["shell", running("toolbox:1.0.0", { command: ["sh", "-c", "cd / && exec /opt/tool"] }), "Mislabelled"],
      ["loop", running("good:1.0.0", { command: ["sh", "-c", "until nc db 1; do sleep 1; done"] }), "Fine"],
      ["foreign-loop", running("toolbox:1.0.0", { command: ["sh", "-c", "while :; do /opt/tool; done"] }), "Unchecked"],
      ["foreign-first", running("toolbox:1.0.0", { command: ["sh", "-c", "/opt/tool && /app"] }), "Unchecked"],
      ["wrapper", running("wrapped:1.0.0", {}), "Fine"],
      ["wrapper-options", running("wrapped:1.0.0", { args: ["--verbose"] }), "Fine"],
      ["wrapper-args", running("wrapped:1.0.0", { args: ["/opt/tool"] }), "Mislabelled"],
      ["script", running("script:1.0.0", {}), "Unchecked"],
      ["volume", running("good:1.0.0", mounted), "Unchecked"],
      ["missing", running("good:1.0.0", { command: ["sh", "-c", "exec $PROGRAM"] }), "Unchecked"],
      ["local", running("good:1.0.0", { imagePullPolicy: "Never" }), "Unchecked"],
      ["no-such-tag", running("good:9.9.9", {}), "Unchecked"],
      ["32-bit", running("armv7:1.0.0", {}), "NoBuild"],
      ["wrong-label", running("modest:1.0.0", {}), "Fine"],
    ];
    const { findings, unchecked, fine } = await scanManifests(cases.map(([name, pod]) => workload("Pod", name, pod)));
    const verdicts = [
      ...findings.map(({ usedBy, verdict }) => [usedBy, verdict]),
      ...unchecked.flatMap(({ usedBy = [] }) => usedBy.map((user) => [user, "Unchecked"])),
      ...fine.flatMap(({ usedBy }) => usedBy.map((user) => [user, "Fine"])),
    ];
    expect(Object.fromEntries(verdicts.map(([user = "", verdict]) => [user.split(/[ ,]/)[1], verdict]))).toEqual(
      Object.fromEntries(cases.map(([name, , expected]) => [name, expected])),
    );
    expect(findings.at(-1)).toMatchObject({ target: { name: "32-bit" }, confidence: "Possible" });
  });

  test("offers no other program and no other major version, unless a policy maps to it", async () => {
    const stuck = workload("Deployment", "stuck", image("stuck:1.0.0"));
    const [finding] = (await scanManifests([stuck])).findings;
    expect(finding).toMatchObject({
      reason: "NoCandidate",
      advice: expect.stringContaining("starts another-program, not app"),
    });
    expect(finding?.advice).toContain(`${image("stuck:2.0.0")} would work, but it may be incompatible`);
    expect(finding?.replacement).toBeUndefined();

    const mappings = [{ from: image("stuck"), to: image("stuck:2.0.0") }];
    const spec = { remedies: { multiArchImage: { mappings } } };
    const policy = {
      apiVersion: "podmend.dev/v1alpha1",
      kind: "RemediationPolicy",
      metadata: { name: "default" },
      spec,
    };
    expect((await scanManifests([stuck, policy])).findings).toMatchObject([{ replacement: image("stuck:2.0.0") }]);
  });

  test("on a workload that keeps itself off the platform fails the scan only on request", async () => {
    const pinned = [
      workload(
        "Deployment",
        "pinned",
        running("single:1.0.0", {}, { nodeSelector: { "kubernetes.io/arch": "amd64" } }),
      ),
    ];
    const entry = { verdict: "KeptOff", summary: expect.stringContaining("nodeSelector kubernetes.io/arch=amd64") };
    expect(await scanManifests(pinned)).toMatchObject({ code: 0, findings: [], fine: [], keptOff: [entry] });
    expect(await scanManifests(pinned, "--fail-on-kept-off")).toMatchObject({ code: 1, findings: [entry] });
  });
});

describe("registries", () => {
  test("a rate limit is waited out", async () => {
    const busy = await gate("rateLimiting");
    const scanning = scanManifests([workload("Pod", "web", image("good:1.0.0", busy.address))]);
    await eventually("it has been turned away", async () => expect(busy.requests).not.toEqual([]));
    busy.fault = undefined;
    expect(await scanning).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("is rate-limiting requests: waiting"),
    });
  });

  test("one that lasts leaves the images unchecked", async () => {
    const busy = await gate("rateLimiting");
    const pods = [workload("Pod", "web", image("good:1.0.0", busy.address))];
    expect(await scanManifests(pods, "--rate-limit-wait", "0")).toMatchObject({
      code: 3,
      unchecked: [{ why: expect.stringContaining("HTTP 429") }],
    });
    expect(busy.requests).toHaveLength(1);
  });

  test("mirrors and the manifests' own pull secrets are used", async () => {
    const { address } = await gate("private");
    const config = await save(
      "registries.yaml",
      stringify({ mirrors: { "mirrored.test": { endpoint: [`http://${cluster.registry}`] } } }),
    );
    const containers = [address, "mirrored.test"].map((host, index) => ({
      name: `c${index}`,
      image: image("good:1.0.0", host),
    }));
    const objects = [workload("Pod", "web", { containers, imagePullSecrets: [{ name: "pull" }] }), pullSecret(address)];
    const report = await scanManifests(objects, "--registries-config", config, "--disable-default-registry-endpoint");
    expect(report).toMatchObject({ code: 0, scanned: { images: { Fine: 2 } } });
  });
});

describe("input", () => {
  test("a folder's bad file is unchecked, and its other files are still read", async () => {
    const good = yamlOf([workload("Deployment", "web", image("good:1.0.0"))]);
    const path = await save("folder/base/web.yml", Buffer.from(`\ufeff${good.replaceAll("\n", "\r\n")}`, "utf16le"));
    const broken = await save("folder/job.yaml", "{{- if .Values.job }}\nkind: Job\n{{- end }}\n");
    await save("folder/README.md", "Not a manifest: {");
    expect(reportIn(await offline("", ...SCAN, "-o", "json", "-f", dirname(broken)))).toMatchObject({
      code: 3,
      fine: [{ usedBy: [`Deployment web, container main (${path}:1)`] }],
      unchecked: [{ what: broken, why: expect.stringContaining("unrendered template") }],
    });
  });

  test.for<[string, string[], string]>([
    ["", ["arch-scan", "-f", "-"], "say which platform"],
    ["", ["arch-scan", "--platform", "arm64", "-f", "-"], "is not OS/ARCHITECTURE"],
    ["", [...SCAN, "-f", "-"], "standard input is empty"],
    ["apiVersion: v1\nkind: Service\n", [...SCAN, "-f", "-"], "there is no workload in standard input"],
    ["", SCAN, "kubeconfig"],
  ])("%j with %j is refused: %s", async ([input, args, message]) => {
    expect(await offline(input, ...args)).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
  });

  test("names cannot drive the terminal", async () => {
    const escapes = "\u001b[2J\u009b31m\u202e";
    const input = JSON.stringify([
      workload("Pod", `web${escapes}`, running("liar:2.0.0", { name: escapes })),
      workload("Pod", "other", `bad${escapes}`),
    ]);
    const path = await save(`pods${escapes}.json`, input);
    const runs = [
      ["-f", path],
      ["-f", path, "-o", "json"],
      ["-f", path, "-o", "yaml"],
      ["-f", `${path}.gone`],
    ];
    for (const args of runs) {
      const { stdout, stderr } = await offline("", ...SCAN, ...args);
      expect(stdout + stderr).toContain("[2J");
      expect(stdout + stderr).not.toMatch(/(?!\n)[\p{Cc}\p{Cf}]/u);
    }
  });
});
