import { describe, expect, it, vi } from "vitest";
import { finding, NOW, TARGET } from "../../test/support/objects.ts";
import type { FindingState } from "../api/finding.ts";
import { FindingStore, clip } from "./store.ts";
import type { Override } from "../analysis/problems.ts";
import { type Draft, findingId } from "./finding.ts";

const ID = findingId(TARGET, "app");
const THEN = finding().firstSeen;
const TODAY = "2025-03-01T12:00:00Z";

/** A store that has taken over one finding from before a restart. */
function setUp(state: FindingState = "WouldFix") {
  const listener = { policyChanged: vi.fn(), findingPosted: vi.fn() };
  const findings = new FindingStore(listener, () => NOW);
  findings.restore("web", { policy: "default", finding: finding({ id: ID, state }) });
  const post = (drafts: Partial<Draft>[], policy = "default", overrides: Override[] = []) => {
    const entries = drafts.map((more) => ({
      policy,
      finding: { ...finding({ id: ID }), firstSeen: undefined, ...more },
    }));
    findings.post("web", { target: TARGET, entries, overrides });
  };
  return { findings, post, listener, told: () => listener.policyChanged.mock.calls.flat() };
}

describe("FindingStore", () => {
  it.each<[FindingState, FindingState, string, string]>([
    ["WouldFix", "WouldFix", THEN, THEN],
    ["WouldFix", "Fixing", THEN, TODAY],
    ["Fixing", "Fixed", THEN, TODAY],
    ["Fixed", "Fixed", THEN, THEN],
    ["Fixed", "NeedsHuman", TODAY, TODAY],
  ])("dates a finding that goes from %s to %s", (from, state, firstSeen, lastTransitionTime) => {
    const { findings, post } = setUp(from);
    post([{ state }]);
    expect(findings.entry("web", "app")?.finding).toMatchObject({ state, firstSeen, lastTransitionTime });
  });

  it("has no news when a restart finds the same", () => {
    const { post, told, listener } = setUp();
    post([{ reason: undefined }]);
    const entry = { policy: "default", finding: finding({ id: ID }) };
    expect(told()).toEqual([]);
    expect(listener.findingPosted).toHaveBeenCalledWith(TARGET, entry, entry);
  });

  it("tells both policies when a finding moves, and remembers who overrides whom", () => {
    const { findings, post, told } = setUp();
    post([{}], "careful", [{ policy: "default", by: "careful" }]);
    expect(told()).toEqual(["default", "careful"]);
    expect([findings.overridersOf("default"), findings.overridersOf("careful")]).toEqual([["careful"], []]);
  });

  it("forgets a workload that has recovered", () => {
    const { findings, post, told } = setUp();
    post([]);
    expect([findings.keys(), findings.entries(), told()]).toEqual([[], [], ["default"]]);
  });

  it("bounds a finding's texts", () => {
    const { findings, post } = setUp();
    const long = "x".repeat(9000);
    post([{ summary: long, action: long, advice: long }]);
    const cut = `${"x".repeat(1499)}…`;
    expect(findings.entry("web", "app")?.finding).toMatchObject({ summary: cut, action: cut, advice: cut });
  });
});

describe("clip", () => {
  it.each([
    ["abcd", "abcd"],
    ["abcde", "abc…"],
    ["ab😀e", "ab…"],
  ])("cuts %s to %s", (text, cut) => expect(clip(text, 4)).toBe(cut));
});
