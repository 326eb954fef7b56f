import { describe, expect, it } from "vitest";
import { definiteOutcome } from "../../../test/support/remedies.ts";
import { multiArchImage } from "./index.ts";
import {
  adviceOf,
  contextOf,
  gist,
  MISLABELLED,
  MULTI,
  nodeWith,
  outcomeOf,
  type TestImage,
  type World,
} from "./world.fixture.ts";

const image = "team/app:1.2.3";
const next = "team/app:1.2.4";

describe("behind sh -c", () => {
  const files = { programs: ["/app/server"], nativePrograms: ["sleep", "tee", "timeout", "gosu"] };
  const running = (script: string, candidate: TestImage): World => ({
    image,
    registry: { [image]: { ...MISLABELLED, ...files }, [next]: { ...files, ...candidate } },
    container: { command: ["/bin/sh", "-c", script] },
  });

  it.each([
    '/app/server --motd "up; running"',
    "/app/server\n# done",
    "/app/server; echo over",
    "/app/server & wait",
    "sleep 1 || /app/server",
    "while :; do /app/server | tee /log; sleep 1; done",
    "timeout -s KILL 5 gosu app /app/server; sleep 1",
    "cd /app && ./server",
    'echo "$(/app/server --version)"',
  ])("the program of %j is read", async (script) => {
    expect(adviceOf(await outcomeOf(running(script, MISLABELLED)))).toContain("/app/server in it is an x86-64 binary");
    expect(gist(await outcomeOf(running(script, MULTI)))).toBe(next);
  });

  it.each([
    ["exec /app/server", "has no /app/server"],
    ["server; sleep 1", "has no server"],
    ["exec $SERVER", "starts a program that its command line does not name"],
    ['/app/server --motd "never closed', "starts a program that its command line does not name"],
  ])("%j is not proved without its program", async (script, why) => {
    expect(adviceOf(await outcomeOf(running(script, { ...MULTI, programs: [] })))).toContain(`${next} ${why}`);
  });

  it("the pod's arguments replace the image's script", async () => {
    const shell = { ...files, command: ["/bin/sh", "-c", "sleep 1"], entrypointLength: 2 };
    const registry = {
      [image]: { ...MISLABELLED, ...shell },
      [next]: { ...MISLABELLED, ...shell },
      "team/app:1.2.5": { ...MULTI, ...shell },
    };
    expect(gist(await outcomeOf({ image, registry, container: { args: ["/app/server"] } }))).toBe("team/app:1.2.5");
  });
});

describe("behind an entrypoint script", () => {
  const script = { command: ["/start.sh"], scripts: ["/start.sh"] };

  it("the file that failed must be there, unless a mapping names the image", async () => {
    const registry = { [image]: { ...MISLABELLED, ...script, programs: ["/tool"] }, [next]: { ...MULTI, ...script } };
    async function planWith(settings: object) {
      const context = await contextOf({ image, registry, settings });
      return definiteOutcome(multiArchImage, { ...context, diagnosis: { ...context.diagnosis, namedFile: "/tool" } });
    }
    expect(adviceOf(await planWith({}))).toContain(`${next} has no /tool`);
    expect(gist(await planWith({ mappings: [{ from: image, to: next }] }))).toBe(next);
  });

  it("a word may be a subcommand", async () => {
    const registry = { [image]: { ...MISLABELLED, ...script }, [next]: { ...MULTI, ...script } };
    expect(gist(await outcomeOf({ image, registry, container: { args: ["agent"] } }))).toBe(next);
  });
});

describe("the node's runtime", () => {
  const V6: TestImage = { builds: { amd64: "amd64", "arm/v6": "arm" } };
  const on = (architecture: string, runtimes: string[], candidate: TestImage): World => ({
    image,
    registry: { [image]: { builds: { amd64: "amd64" } }, [next]: candidate },
    nodes: runtimes.map((runtime, index) => nodeWith(`pi-${index}`, architecture, runtime)),
  });

  it.each([
    [["containerd://1.7.27"], next],
    [["containerd://2.0.5"], next],
    [["containerd://2.1.4-k3s1"], next],
    [["cri-o://1.34.1"], next],
    [["containerd://2.1.0"], "NoCandidate"],
    [["containerd://2.10.1"], "NoCandidate"],
    [["containerd://1.7.27", "containerd://2.1.9+ds1"], "NoCandidate"],
    [[""], "NoCandidate"],
  ])("%j and an arm/v6 entry for arm/v7 give %s", async (runtimes, expected) => {
    expect(gist(await outcomeOf(on("arm", runtimes, V6)))).toBe(expected);
  });

  it("is named as the reason", async () => {
    expect(adviceOf(await outcomeOf(on("arm", ["containerd://2.1.9"], V6)))).toContain(
      `${next} has no build for linux/arm/v7, and containerd from 2.1 does not fall back to linux/arm/v6.`,
    );
  });

  it("does not fall back, whatever its version, once it has failed to", async () => {
    const given = on("arm", ["containerd://2.1.4-k3s1"], V6);
    const context = await contextOf({ ...given, registry: { [image]: V6, [next]: V6 } });
    context.evidence.status.state = { waiting: { reason: "ErrImagePull" } };
    expect(gist(await definiteOutcome(multiArchImage, context))).toBe("NoCandidate");
  });

  it("pulls a lone arm/v6 manifest in any version", async () => {
    const lone = { builds: { "arm/v6": "arm" }, isLoneManifest: true };
    expect(gist(await outcomeOf(on("arm", ["containerd://2.1.9"], lone)))).toBe(next);
  });

  it("does not matter to an image config that contradicts its index entry", async () => {
    const outcome = await outcomeOf(on("arm64", ["containerd://1.7.27"], { ...MULTI, configured: "amd64" }));
    expect(adviceOf(outcome)).toContain(`${next} is listed for linux/arm64, but its image config says linux/amd64.`);
  });

  it.each([
    ["containerd://2.2.1", "team/app:1.2.3-arm64"],
    ["containerd://2.2.2", "NoCandidate"],
    ["containerd://2.2.2-k3s1", "team/app:1.2.3-arm64"],
    ["containerd://2.3.4", "team/app:1.2.3-arm64"],
  ])("%s and a lone manifest with a wrong label give %s", async (runtime, expected) => {
    const registry = {
      [image]: MISLABELLED,
      "team/app:1.2.3-arm64": { builds: { amd64: "arm64" }, isLoneManifest: true },
    };
    expect(gist(await outcomeOf({ image, registry, nodes: [nodeWith("pi", "arm64", runtime)] }))).toBe(expected);
  });
});
