import { execFile, spawnSync } from "node:child_process";
import { mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, type TestContext, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { type AnyObject, addSimulatedNodes, type Cluster, eventually, startControlPlane } from "../cluster/index.ts";
import { podmend } from "../support/command.ts";
import { workload } from "../support/manifests.ts";
import { installCrds, runOperator } from "../support/operator.ts";
import { OPERATOR_NAMESPACE } from "../support/rights.ts";
import { containing, type Scenario, SOUND, scenario } from "../support/scenario.ts";
import { ROOT } from "./tools.ts";

/** The released commit, whose records, Remediations and status today's operator must take over. */
const RELEASE = "8e37889";
const run = promisify(execFile);
// In a workflow's container the checkout belongs to another user.
const GIT = ["-c", `safe.directory=${resolve(ROOT)}`, "-C", ROOT];
const hasHistory = spawnSync("git", [...GIT, "cat-file", "-e", RELEASE]).status === 0;
let release: string;

beforeAll(async () => {
  release = await mkdtemp(join(tmpdir(), "podmend-release-"));
  if (!hasHistory) return;
  const archive = join(release, "source.tar");
  await run("git", [...GIT, "archive", "--output", archive, RELEASE]);
  await run("tar", ["-xf", archive], { cwd: release });
  await symlink(join(ROOT, "node_modules"), join(release, "node_modules"));
  await run(process.execPath, ["--import", "tsx", "scripts/build.ts"], { cwd: release });
});
afterAll(() => rm(release, { recursive: true, force: true }));

async function installCrdsAndRights(cluster: Cluster, checkout: string): Promise<void> {
  const rendered = await cluster.kubectl(["kustomize", join(checkout, "config")]);
  const objects = parseAllDocuments(rendered).map((document) => document.toJS() as AnyObject);
  await cluster.apply(...objects.filter(({ kind }) => kind === "ServiceAccount" || kind?.includes("Role")));
  await installCrds(cluster, join(checkout, "crds"));
}

async function clusterWithRelease(context: TestContext): Promise<Cluster> {
  const cluster = await startControlPlane();
  context.onTestFinished(() => cluster.stop());
  const nodes = await addSimulatedNodes(cluster, [{ name: "pc", platform: "amd64" }]);
  context.onTestFinished(() => nodes.stop());
  await cluster.createNamespace(OPERATOR_NAMESPACE);
  await installCrdsAndRights(cluster, release);
  return cluster;
}

const reaches = (s: Scenario, ...phases: string[]) =>
  eventually(`the attempts in ${s.name} are ${phases.join()}`, async () => expect(await s.phases()).toEqual(phases));

/** Approves or undoes the scenario's one plan by the name and hash that it has now. */
async function commandFor(s: Scenario, verb: "approve" | "undo") {
  const [remediation] = await s.remediations();
  if (!remediation?.status) throw new Error(`${s.name} has no plan`);
  const args = [verb, "-n", s.name, remediation.metadata.name, "--hash", remediation.status.planHash];
  return async () => expect(await podmend(s.cluster, ...args)).toMatchObject({ code: 0 });
}

// Helm does not upgrade CRDs, and a user who grants the rights may not have updated those either.
test.concurrent.for(["kept", "upgraded"])(
  "takes over from the release, its CRDs and rights %s",
  async (prefix, context) => {
    if (!hasHistory) context.skip(`this checkout lacks the released commit ${RELEASE}`);
    const cluster = await clusterWithRelease(context);
    const released = await runOperator(cluster, { bundle: join(release, "dist/podmend.mjs") });
    context.onTestFinished(() => released.stop());

    async function story(name: string, policy: object, script?: string) {
      const s = await scenario(context, cluster, `${prefix}-${name}`, policy);
      const images = await s.pushBrokenAndRebuild("app", script ? { script } : {});
      return { s, ...images, deploy: () => s.apply(workload("Deployment", "web", images.broken)) };
    }
    const [waiting, finished, banned, holding, failing] = await Promise.all([
      story("waiting", { mode: "Approve" }),
      story("finished", {}),
      story("banned", { verify: { stableFor: "8s", timeout: "90s" } }, "exit 1"),
      // These two take long enough to be under way still when the release stops.
      story("holding", { verify: { stableFor: "20s", timeout: "90s" } }),
      story("failing", { verify: { stableFor: "60s", timeout: "90s" }, minRestarts: 2 }, "sleep 5; exit 1"),
    ]);

    await Promise.all([waiting.deploy(), finished.deploy(), banned.deploy()]);
    const settled = await Promise.all([
      waiting.s.finding("web", { state: "AwaitingApproval" }),
      finished.s.finding("web", { state: "Fixed" }),
      banned.s.finding("web", { state: "Reverted", reason: "Banned" }),
    ]);
    await Promise.all([holding.deploy(), failing.deploy()]);
    const underWay = await Promise.all([holding, failing].map(({ s }) => s.finding("web", { state: "Fixing" })));
    await Promise.all([reaches(holding.s, "Verifying"), reaches(failing.s, "Verifying")]);
    await released.stop();
    expect(await Promise.all([waiting, finished, banned, holding, failing].map(({ s }) => s.phases()))).toEqual([
      ["AwaitingApproval"],
      ["Succeeded"],
      ["Reverted"],
      ["Verifying"],
      ["Verifying"],
    ]);
    const [approve, undo] = await Promise.all([commandFor(waiting.s, "approve"), commandFor(finished.s, "undo")]);
    // The banned rebuild ranks above this version, so only an operator that knows the ban goes straight to it.
    const newer = await banned.s.push("app:1.0.1", SOUND);

    if (prefix === "upgraded") await installCrdsAndRights(cluster, ROOT);
    const current = await runOperator(cluster);
    context.onTestFinished(() => current.stop());
    await Promise.all([approve(), undo()]);

    // Every finding changes its state, so none of these is left over from the release.
    const findings = await Promise.all([
      waiting.s.finding("web", { state: "Fixed" }),
      finished.s.finding("web", { state: "NeedsHuman", advice: containing("podmend.dev/retry") }),
      banned.s.finding("web", { state: "Fixed", action: containing(newer) }),
      holding.s.finding("web", { state: "Fixed" }),
      failing.s.finding("web", { state: "Reverted", reason: "Banned" }),
    ]);
    expect(findings.map(({ id }) => id)).toEqual([...settled, ...underWay].map(({ id }) => id));

    const endings = [
      { s: waiting.s, phases: ["Succeeded"], image: waiting.fixed },
      { s: finished.s, phases: ["Undone"], image: finished.broken },
      { s: banned.s, phases: ["Reverted", "Succeeded"], image: newer },
      { s: holding.s, phases: ["Succeeded"], image: holding.fixed },
      { s: failing.s, phases: ["Reverted"], image: failing.broken },
    ];
    for (const { s, phases, image } of endings) {
      await reaches(s, ...phases);
      expect(await s.image("Deployment", "web"), s.name).toBe(image);
    }
  },
);
