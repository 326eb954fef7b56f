import { describe, expect, it } from "vitest";
import { ago, attempt, controller, HOUR, NOW, policy, record } from "../../test/support/objects.ts";
import type { Manager } from "../workloads/managers.ts";
import { workloadGate } from "./gates.ts";
import type { Attempt } from "./record.ts";

const blocked = (spec: object, attempts: Attempt[] = [], kind?: Manager["kind"]) =>
  workloadGate({
    policy: policy(spec).spec,
    plan: attempt().plan,
    object: controller("Deployment"),
    record: record(...attempts),
    manager: kind && { kind, tool: "Tool" },
    now: NOW,
  });
const past = (seconds: number, phase: Attempt["phase"] = "Succeeded", more: Partial<Attempt> = {}) =>
  attempt({ phase, startedAt: ago(seconds), finishedAt: ago(seconds), ...more });

describe("the gates", () => {
  it("keep out of a workload whose repair someone took back", () => {
    expect(blocked({}, [past(HOUR, "Superseded", { bans: ["hash"] })])).toMatchObject({ reason: "PutBack" });
    expect(blocked({}, [past(HOUR, "Superseded", { retried: true })])).toBeUndefined();
  });

  it.each<[Manager["kind"] | undefined, string, string | undefined]>([
    [undefined, "Suggest", undefined],
    ["source", "Suggest", undefined],
    ["gitOps", "Suggest", "ManagedByGitOps"],
    ["gitOps", "Apply", undefined],
    ["operator", "Suggest", "ManagedByOperator"],
    ["operator", "Apply", "ManagedByOperator"],
  ])("for a manager of kind %s under gitOps: %s say %s", (kind, gitOps, reason) => {
    expect(blocked({ gitOps }, [], kind)).toEqual(
      reason && { state: "Suggested", reason, advice: expect.stringContaining("Tool") },
    );
  });

  it("hold a suspended policy's plans", () => {
    expect(blocked({ suspend: true })).toMatchObject({ state: "Waiting", reason: "Suspended" });
  });

  it("let one repair run at a time", () => {
    expect(blocked({}, [attempt()])).toMatchObject({ state: "Waiting", reason: "RepairInProgress" });
  });

  it("allow maxAttempts in 24 hours, however they ended, and say when the next is free", () => {
    const two = [past(2 * HOUR, "Superseded"), past(HOUR)];
    expect(blocked({}, [past(25 * HOUR), ...two])).toBeUndefined();
    expect(blocked({}, [past(23 * HOUR), ...two])).toMatchObject({ reason: "Budget", retryAfterMs: HOUR * 1000 });
    expect(blocked({ limits: { maxAttempts: 1 } }, two)).toMatchObject({
      reason: "Budget",
      retryAfterMs: 23 * HOUR * 1000,
    });
  });

  it.each<[string, Attempt[], number | undefined]>([
    ["pause after an outside cause", [past(10, "Reverted")], 50_000],
    ["pause after a refused change", [past(10, "Failed")], 50_000],
    ["pause longer the second time", [past(HOUR, "Reverted"), past(10, "Reverted")], 230_000],
    ["try again after the pause", [past(60, "Reverted")], undefined],
    ["go straight to the next plan after a ban", [past(10, "Reverted", { bans: ["hash"] })], undefined],
    ["do not pause when a person says retry", [past(10, "Reverted", { retried: true })], undefined],
    ["do not pause after a later success", [past(10, "Reverted"), past(5)], undefined],
  ])("%s", (_, attempts, retryAfterMs) => {
    expect(blocked({}, attempts)).toEqual(
      retryAfterMs && expect.objectContaining({ reason: "BackingOff", retryAfterMs }),
    );
  });
});
