import { describe, expect, it } from "vitest";
import { WRITES_BARRED } from "./errors.ts";
import { json, refusal, scriptedServer } from "./server.fixture.ts";

const ref = { apiVersion: "v1", kind: "Pod", namespace: "tor", name: "web" };
const pod = { apiVersion: "v1", kind: "Pod", metadata: { namespace: "tor", name: "web" } };
const barred = { reason: WRITES_BARRED };

describe("a client that may not write", () => {
  it("sends reads and access reviews, and nothing else", async () => {
    const { client, seen } = await scriptedServer([json(pod)], { mayWrite: () => false });
    await expect(client.create(pod)).rejects.toMatchObject(barred);
    await expect(client.replace(pod)).rejects.toMatchObject(barred);
    await expect(client.patch(ref, "merge", {})).rejects.toMatchObject(barred);
    await expect(client.delete(ref)).rejects.toMatchObject(barred);
    await expect(client.connection()).rejects.toMatchObject(barred);
    await client.get(ref);
    await client.canI({ verb: "get", group: "", resource: "pods" });
    expect(seen.map(({ path }) => path.split("/").at(-1))).toEqual(["web", "selfsubjectaccessreviews"]);
  });

  it("does not repeat a write after a 429", async () => {
    const { client, seen } = await scriptedServer([refusal(429), json(pod)], {
      mayWrite: (): boolean => seen.length === 0,
    });
    await expect(client.create(pod)).rejects.toMatchObject(barred);
    expect(seen).toHaveLength(1);
  });

  it.each([
    ["waited for its socket", 1],
    ["waited for its connection", 2],
  ])("holds back a write that %s", async (_, checksPassed) => {
    let checks = 0;
    const { client, seen } = await scriptedServer([json(pod)], { mayWrite: () => checks++ < checksPassed });
    // This leaves a socket to reuse.
    if (checksPassed === 1) await client.get(ref);
    await expect(client.create(pod)).rejects.toMatchObject(barred);
    await client.get(ref);
    expect(seen.map(({ method }) => method)).not.toContain("POST");
  });
});
