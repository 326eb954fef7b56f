import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { certificateFor, POD, Site } from "./kubeconfig.fixture.ts";

const terminal = vi.hoisted(() => ({ isThere: false }));
vi.mock("node:tty", () => ({ isatty: () => terminal.isThere }));
// Unit tests share their modules, so those that read the terminal are loaded anew before and after this file.
vi.hoisted(() => vi.resetModules());
afterAll(() => {
  vi.doUnmock("node:tty");
  vi.resetModules();
});

const apiVersion = "client.authentication.k8s.io/v1";

/** The plugin notes each run, then runs `script` with the run's number in $run. By default that is its token. */
async function withPlugin(script = "", status = '{"token": "$run"}') {
  const site = await Site.start();
  const log = site.write("runs", "");
  const command = site.write(
    "bin/login",
    `#!/bin/sh
printf '%s\\n' "$KUBERNETES_EXEC_INFO" >> ${log}
run=$(grep -c '' ${log})
${script}
cat <<END
{"apiVersion": "${apiVersion}", "kind": "ExecCredential", "status": ${status}}
END`,
  );
  const runs = () => readFileSync(log, "utf8").split("\n").slice(0, -1);
  const user = (exec: object = {}) => ({ exec: { apiVersion, command, interactiveMode: "IfAvailable", ...exec } });
  return { site, runs, user };
}

function onTerminal() {
  terminal.isThere = true;
  onTestFinished(() => {
    terminal.isThere = false;
  });
}

describe("a credential plugin", () => {
  it("is found beside the kubeconfig, and gets its arguments and environment", async () => {
    const { site, user } = await withPlugin("", '{"token": "$1-$REGION"}');
    const exec = { command: "./bin/login", args: ["prod"], env: [{ name: "REGION", value: "eu" }] };
    await site.client(site.kubeconfig(user(exec))).get(POD);
    expect(site.authorizations).toEqual(["Bearer prod-eu"]);
  });

  it.each([
    [false, "IfAvailable", false],
    [true, "IfAvailable", true],
    [true, "Never", false],
  ])("with a terminal: %s, in mode %s, is told interactive: %s", async (isThere, interactiveMode, interactive) => {
    const { site, runs, user } = await withPlugin();
    if (isThere) onTerminal();
    await site.client(site.kubeconfig(user({ interactiveMode, args: null, env: null }))).get(POD);
    expect(runs()).toEqual([JSON.stringify({ apiVersion, kind: "ExecCredential", spec: { interactive } })]);
  });

  it("is told of the cluster if it asks", async () => {
    const { site, runs, user } = await withPlugin();
    const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: 7 } }];
    await site.client(site.kubeconfig(user({ provideClusterInfo: true }), { extensions })).get(POD);
    expect(JSON.parse(runs()[0] || "{}")).toHaveProperty("spec.cluster", {
      server: site.server,
      "tls-server-name": "api.test",
      "certificate-authority-data": readFileSync(join(site.folder, "ca.crt"), "base64"),
      config: { audience: 7 },
    });
  });

  it.each([
    ["null", ["1", "1", "1"]],
    ['"0001-01-01T00:00:00Z"', ["1", "1", "1"]],
    ['"2999-01-01T00:00:00Z"', ["1", "1", "1"]],
    ['"2020-01-01T00:00:00Z"', ["1", "1", "2"]],
  ])("whose credential expires at %s serves two requests at once and a third with runs %j", async (time, tokens) => {
    const { site, user } = await withPlugin("", `{"token": "$run", "expirationTimestamp": ${time}}`);
    const client = site.client(site.kubeconfig(user()));
    await Promise.all([client.get(POD), client.get(POD)]);
    await client.get(POD);
    expect(site.authorizations).toEqual(tokens.map((token) => `Bearer ${token}`));
  });

  it("runs once more for all the requests that meet a 401, and they are sent again", async () => {
    const { site, runs, user } = await withPlugin(
      "",
      '{"token": "$run", "expirationTimestamp": "2999-01-01T00:00:00Z"}',
    );
    const client = site.client(site.kubeconfig(user()));
    await client.get(POD);
    site.refusedTokens.add("1");
    await Promise.all([client.get(POD), client.get(POD), client.patch(POD, "merge", {})]);
    expect(runs()).toHaveLength(2);

    site.refusedTokens.add("2").add("3").add("4");
    await expect(client.get(POD)).rejects.toMatchObject({ status: 401 });
    expect(runs()).toHaveLength(3);
  });

  it("may give a client certificate, and another when that has expired", async () => {
    const { site, user } = await withPlugin("", '$(cat "$(dirname "$0")/$run.json")');
    for (const [index, name] of ["first", "second"].entries()) {
      const { cert: clientCertificateData, key: clientKeyData } = certificateFor(name);
      const status = { clientCertificateData, clientKeyData, expirationTimestamp: "2020-01-01T00:00:00Z" };
      site.write(`bin/${index + 1}.json`, JSON.stringify(status));
    }
    const client = site.client(site.kubeconfig(user()));
    await client.get(POD);
    await client.get(POD);
    expect(site.callers.map(({ commonName }) => commonName)).toEqual(["first", "second"]);
  });

  it("may take longer than a request may", async () => {
    const { site, runs, user } = await withPlugin("sleep 2");
    await site.client(site.kubeconfig(user()), { deadlineMs: 1500 }).get(POD);
    expect(runs()).toHaveLength(1);
  });

  it.each([
    [false, "the credential plugin"],
    [true, "answered"],
  ])("that is silent for ten minutes, with a terminal: %s, ends in: %s", async (isThere, outcome) => {
    const { site, runs, user } = await withPlugin('for _ in $(seq 200); do [ -e "$0.go" ] || sleep 0.05; done');
    if (isThere) onTerminal();
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const reading = site.client(site.kubeconfig(user())).get(POD);
    const result = reading.then(() => "answered", String);
    await vi.waitUntil(() => runs().length > 0, 10_000);
    vi.advanceTimersByTime(600_000);
    site.write("bin/login.go", "");
    expect(await result).toContain(outcome);
  });

  it("is not run for a user who has a token", async () => {
    const { site, runs, user } = await withPlugin();
    await site.client(site.kubeconfig({ ...user(), token: "t" })).get(POD);
    expect([site.authorizations, runs()]).toEqual([["Bearer t"], []]);
  });

  it.each<[RegExp, string, object, number]>([
    [/^the credential plugin \S+login failed with exit code 3$/, "exit 3", {}, 1],
    [/login printed no ExecCredential with a token, or a certificate and its key$/, "echo '{hunter2'; exit", {}, 1],
    [/printed no ExecCredential/, `echo '{"status": {"clientKeyData": "hunter2"}}'; exit`, {}, 1],
    [/printed more than/, "head -c 2000000 /dev/zero 2>&-", {}, 1],
    [/needs a terminal/, "", { interactiveMode: "Always" }, 0],
    [
      /no-login is not installed\nSee\n\[2Jthe wiki$/,
      "",
      { command: "no-login", installHint: "See\n\x1b[2Jthe wiki" },
      0,
    ],
  ])("that fails with %s is not tried again", async (message, script, exec, count) => {
    const { site, runs, user } = await withPlugin(script);
    await expect(site.client(site.kubeconfig(user(exec))).get(POD)).rejects.toThrow(message);
    expect([runs().length, site.callers]).toEqual([count, []]);
  });
});
