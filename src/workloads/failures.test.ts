import { describe, expect, it } from "vitest";
import {
  controller,
  crashing,
  ended,
  NOW,
  ownedBy,
  pod,
  run,
  running,
  stampAgo,
  waiting,
} from "../../test/support/objects.ts";
import type { Container, Pod } from "../model/objects.ts";
import { failingContainers } from "./failures.ts";

const failing = (subject: Pod) => failingContainers(subject, NOW, 60_000).map(({ spec }) => spec.name);
const restarted = (seconds: number, lasted: number) =>
  pod({ app: running(seconds, { restartCount: 1, lastState: { terminated: run(1, lasted) } }) });
const NEVER = { restartPolicy: "Never" };
const failedJob = (status: Pod["status"] = {}, lasted = 1) =>
  pod({ app: ended(run(1, lasted)) }, { spec: NEVER, status: { phase: "Failed", ...status } });
const targeted = (status: string) => ({ conditions: [{ type: "DisruptionTarget", status }] });

describe("failingContainers", () => {
  it.each<[string, Pod]>([
    ["backs off", pod({ app: crashing(1), proxy: running(600) })],
    ["has just crashed", pod({ app: ended(run(1)) })],
    ["cannot be pulled", pod({ app: waiting("ImagePullBackOff") })],
    ["cannot be created", pod({ app: waiting("CreateContainerConfigError") })],
    ["could not be started", pod({ app: ended(run(128, 0, { startedAt: "1970-01-01T00:00:00Z" })) })],
    ["exits with 0 but should stay up", pod({ app: ended(run(0)) })],
    ["is a crashing init container", pod({ main: waiting("PodInitializing") }, { init: { app: crashing(1) } })],
    ["is a sidecar that exits early", pod({ main: running(9) }, { spec: NEVER, sidecars: { app: ended(run(0)) } })],
    ["runs again, but not yet for stableFor", restarted(59, 1)],
    ["runs again, but not yet much longer than last time", restarted(150, 100)],
    ["failed its job, even after a long run", failedJob({}, 3600)],
    ["failed its job after an eviction was called off", failedJob(targeted("False"))],
  ])("counts a container that %s", (_, subject) => expect(failing(subject)).toEqual(["app"]));

  it.each<[string, Pod]>([
    ["a running container", pod({ app: running(1) })],
    ["one that is starting", pod({ app: waiting("ContainerCreating") })],
    ["one that has recovered", restarted(60, 1)],
    ["one crash after a long run", restarted(1, 3600)],
    ["a lost sandbox", pod({ app: ended(run(255, 1, { reason: "Unknown" })) })],
    ["a completed init container", pod({ app: running(1) }, { init: { setup: ended(run(0)) } })],
    [
      "a sidecar stopped after the work",
      pod({ app: ended(run(0)) }, { spec: NEVER, sidecars: { proxy: ended(run(143)) } }),
    ],
    ["a pod that is being deleted", pod({ app: crashing(1) }, { metadata: { deletionTimestamp: stampAgo(1) } })],
    ["an evicted pod", failedJob({ reason: "Evicted" })],
    ["a preempted pod", failedJob(targeted("True"))],
    ["a pod with no status yet", { ...pod({ app: crashing(1) }), status: undefined }],
  ])("does not count %s", (_, subject) => expect(failing(subject)).toEqual([]));
});

describe("a container's own restart policy", () => {
  const rule = (operator: string, ...values: number[]) => ({
    ...NEVER,
    restartPolicyRules: [{ exitCodes: { operator, values } }],
  });
  const FAILED = { phase: "Failed" };

  it.each<[string, Partial<Container>, number, number, boolean]>([
    ["Always", NEVER, 0, 1, false],
    ["Always", { restartPolicy: "OnFailure" }, 0, 1, false],
    ["Always", NEVER, 1, 3600, true],
    ["Never", { restartPolicy: "Always" }, 0, 1, true],
    ["Never", { restartPolicy: "OnFailure" }, 1, 3600, false],
    ["Never", rule("In", 42), 42, 3600, false],
    ["Always", rule("In", 42), 1, 3600, true],
    ["Always", rule("NotIn", 0), 0, 1, false],
    ["Never", rule("NotIn", 1), 0, 1, true],
  ])("in a pod with %s: %j, exit code %i after %i s, is failing: %s", (restartPolicy, container, code, lasted, is) => {
    const subject = pod({ app: ended(run(code, lasted)), main: running(9) }, { container, spec: { restartPolicy } });
    expect(failing(subject)).toEqual(is ? ["app"] : []);
  });

  it("can fail a pod whose policy is Always, unlike a shutdown", () => {
    const crashed = { app: ended(run(1)) };
    const init = pod({ main: waiting("PodInitializing") }, { init: crashed, container: NEVER, status: FAILED });
    expect([pod(crashed, { container: NEVER, status: FAILED }), init].map(failing)).toEqual([["app"], ["app"]]);
    expect(failing(pod(crashed, { status: FAILED }))).toEqual([]);
  });

  it("leaves a failed pod behind a ReplicaSet, which counts for ten minutes", () => {
    const options = { container: NEVER, status: FAILED, metadata: ownedBy(controller("ReplicaSet")) };
    const failed = (ago: number) => pod({ app: ended(run(1, ago, { finishedAt: stampAgo(ago) })) }, options);
    expect([failed(599), failed(600)].map(failing)).toEqual([["app"], []]);
  });

  it("lets a sidecar stop after the work", () => {
    expect(failing(pod({ app: ended(run(0)) }, { container: NEVER, sidecars: { proxy: ended(run(143)) } }))).toEqual(
      [],
    );
  });

  it("does not blame a container that another's rule restarts", () => {
    const restarted = ended(run(137, 1, { reason: "RestartingAllContainers" }));
    expect(failing(pod({ app: ended(run(42)), other: restarted }))).toEqual(["app"]);
  });
});
