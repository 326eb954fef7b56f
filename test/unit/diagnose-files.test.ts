import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { DESCRIPTION, EXEC_ERROR, folderWith, json, pod, RUNNING } from "../../src/offline/samples.fixture.ts";

const PODMEND = fileURLToPath(new URL("../../dist/podmend.mjs", import.meta.url));

function diagnose(args: string[], input: string | Uint8Array = "") {
  return spawnSync(process.execPath, [PODMEND, "diagnose", ...args], { input, encoding: "utf8" });
}

describe("podmend diagnose on saved files", { timeout: 30_000 }, () => {
  test("exits 0 for a healthy pod on standard input", () => {
    const { status, stdout } = diagnose(["-f", "-", "-o", "json"], json(pod(RUNNING)));
    expect(JSON.parse(stdout)).toEqual({ findings: [], unchecked: [] });
    expect(status).toBe(0);
  });

  test("exits 1 with the cause in a report that PowerShell saved", () => {
    const report = `\ufeffMy pod crashes:\n\n${DESCRIPTION}\nPS C:\\> kubectl logs -n shop deploy/till\n${EXEC_ERROR}\n`;
    const { status, stdout } = diagnose(
      ["-f", "-", "-o", "json"],
      Buffer.from(report.replaceAll("\n", "\r\n"), "utf16le"),
    );
    expect(JSON.parse(stdout).findings).toMatchObject([
      { cause: "WrongArchitecture", target: { kind: "Deployment", name: "till" }, container: "server" },
    ]);
    expect(status).toBe(1);
  });

  test("prints for a person, with secrets masked", () => {
    const folder = folderWith({
      "pod.json": json(pod()),
      "out.log": "fatal: cannot use postgres://till:hunter2@db/shop\n",
    });
    const { status, stdout, stderr } = diagnose(["-f", join(folder, "pod.json"), "--log", join(folder, "out.log")]);
    expect(stdout).toContain("shop/till");
    expect(stdout).toContain("till:***@db");
    expect(stdout + stderr).not.toContain("hunter2");
    expect(status).toBe(1);
  });

  test("exits 2 and names a file that is cut off", () => {
    const folder = folderWith({ "pod.json": json(pod()).slice(0, 200) });
    const { status, stdout, stderr } = diagnose(["-f", join(folder, "pod.json")]);
    expect(stderr).toContain("pod.json is cut off");
    expect(stdout).toBe("");
    expect(status).toBe(2);
  });

  test("exits 3 when a dump is healthy as far as it can be read", () => {
    const folder = folderWith({ "shop/pods.json": json(pod(RUNNING)), "mail/pods.json": json(pod()).slice(0, 200) });
    const { status, stdout } = diagnose(["-f", folder, "-o", "json"]);
    expect(JSON.parse(stdout)).toMatchObject({ findings: [], unchecked: [{ what: join(folder, "mail/pods.json") }] });
    expect(status).toBe(3);
  });
});
