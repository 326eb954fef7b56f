import { describe, expect, it } from "vitest";
import { ago, attempt, controller, NEW_IMAGE, NOW, OLD_IMAGE, record } from "../../test/support/objects.ts";
import { type UserAction, actionAnnotation } from "../api/names.ts";
import { workloadOf } from "../workloads/adapters.ts";
import { templateHashOf } from "../plan/plans.ts";
import type { Attempt } from "./record.ts";
import { applyUserAction, requestedAction } from "./user-actions.ts";

const proposed = attempt({ phase: "AwaitingApproval", templateHash: "earlier" });
const succeeded = attempt({ phase: "Succeeded", finishedAt: ago(60) });
const banned = attempt({ phase: "Reverted", finishedAt: ago(60), bans: ["hash"] });
const stating = (actions: UserAction[], hash = "hash") =>
  Object.fromEntries(actions.map((action) => [actionAnnotation(action), hash]));
const running = (image: string) => workloadOf(controller("Deployment", "web", {}, [{ name: "app", image }]));
const grant = (action: UserAction, subject: Attempt, image = NEW_IMAGE, ...others: Attempt[]) =>
  applyUserAction(action, subject, { record: record(subject, ...others), workload: running(image), now: NOW });

describe("requestedAction", () => {
  it.each<[string, Attempt, UserAction[], UserAction | undefined]>([
    ["an approval", proposed, ["approve"], "approve"],
    ["a no before a yes", proposed, ["approve", "reject"], "reject"],
    ["no undo of what was never done", proposed, ["undo", "retry"], undefined],
    ["nothing in mid-repair", attempt(), ["approve", "reject", "undo", "retry"], undefined],
    ["an undo beside the approval that stayed", succeeded, ["approve", "undo"], "undo"],
    ["a retry of a ban", banned, ["undo", "retry"], "retry"],
    ["no retry before the revert has ended", attempt({ phase: "Reverting", bans: ["hash"] }), ["retry"], undefined],
    ["no retry without a ban", { ...banned, bans: [] }, ["retry"], undefined],
  ])("finds %s", (_, subject, actions, found) => {
    expect(requestedAction(stating(actions), subject)).toBe(found);
    expect(requestedAction(stating(actions, "wrong"), subject)).toBeUndefined();
  });
});

describe("applyUserAction", () => {
  it.each<[UserAction, Attempt, Partial<Attempt>]>([
    ["approve", proposed, { phase: "AwaitingApproval", approved: true }],
    ["reject", proposed, { phase: "Rejected", bans: ["hash"], templateHash: templateHashOf(running(NEW_IMAGE)) }],
    ["undo", succeeded, { phase: "Reverting", endsAs: "Undone", bans: ["hash"], finishedAt: undefined }],
    ["retry", banned, { phase: "Reverted", bans: [], retried: true }],
  ])("grants %s", (action, subject, outcome) => expect(grant(action, subject)).toMatchObject(outcome));

  it("stores an approval only once", () => {
    const approved = grant("approve", proposed);
    expect(grant("approve", approved)).toBe(approved);
  });

  it.each([NEW_IMAGE, "under-trial:1"])("keeps an undo waiting while another repair runs, with %s", (image) => {
    expect(grant("undo", succeeded, image, attempt({ name: "other" }))).toBe(succeeded);
  });

  it.each<[string, Attempt, string, RegExp]>([
    ["a person has changed the field", succeeded, "theirs:1", /changed since/],
    ["the old value is back", succeeded, OLD_IMAGE, /changed since/],
    ["no step has an undo", { ...succeeded, plan: { ...succeeded.plan, steps: [] } }, NEW_IMAGE, /no step/],
  ])("refuses an undo for good when %s", (_, subject, image, message) => {
    const refused = grant("undo", subject, image);
    expect(refused).toMatchObject({ phase: "Succeeded", message: expect.stringMatching(message) });
    expect(requestedAction(stating(["undo"]), refused)).toBeUndefined();
  });
});
