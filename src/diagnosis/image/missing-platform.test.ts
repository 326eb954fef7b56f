import { describe, expect, it } from "vitest";
import type { ContainerEvidence } from "../../model/evidence.ts";
import { type TestImage, TestRegistry } from "../../remedies/multi-arch-image/world.fixture.ts";
import { diagnose } from "../diagnose.ts";
import { events, pasted, verdictOn, waiting } from "../kubelet.fixture.ts";

const IMAGE = "example.com/store:2";
const DIGEST = `sha256:${"ab".repeat(32)}`;
const NO_MANIFEST = `rpc error: code = NotFound desc = get image config descriptor: content digest ${DIGEST}: not found`;
const NO_LAYER = `failed to get reader from content store: content digest ${DIGEST}: not found`;
const NO_SNAPSHOT = `failed to create containerd container: parent snapshot ${DIGEST} does not exist: not found`;
const EVENT = `Failed to pull image "${IMAGE}": ${NO_MANIFEST}`;
const BACK_OFF = `Back-off pulling image "${IMAGE}"`;
const ARM_32: TestImage = { builds: { amd64: "amd64", "arm/v7": "arm" } };
const SOUND: TestImage = { builds: { amd64: "amd64", arm64: "arm64" } };

async function seen(image: TestImage, version: string, node = "arm64"): Promise<Partial<ContainerEvidence>> {
  const [architecture = "", variant] = node.split("/");
  const platform = { os: "linux", architecture, variant };
  const answer = await new TestRegistry({ [IMAGE]: image }).inspect(IMAGE, platform, {});
  if (!answer.ok) throw new Error(answer.message);
  return {
    node: { state: "present", value: { name: "pi", platform, runtime: version && `containerd://${version}` } },
    image: { state: "present", value: { proved: true, facts: answer.value } },
  };
}

it.each([
  ["ErrImagePull", NO_MANIFEST],
  ["ErrImagePull", NO_LAYER],
  ["CreateContainerError", NO_SNAPSHOT],
])("the registry is asked about %s: %s", async (reason, message) => {
  const { node } = await seen(SOUND, "2.2.2");
  const diagnosis = diagnose(waiting(reason, message, { node, image: { state: "notFetched" } }));
  expect(diagnosis).toMatchObject({ confidence: "Likely", wants: [{ kind: "image" }] });
});

describe("a manifest that containerd did not fetch", () => {
  it.each<[string, TestImage, string, string]>([
    ["arm64", ARM_32, "2.1.9", "Confirmed WrongArchitecture"],
    ["arm64", ARM_32, "2.1.4-k3s1", "Confirmed WrongArchitecture"],
    ["amd64", { builds: { 386: "386" } }, "2.3.4", "Confirmed WrongArchitecture"],
    ["arm/v7", { builds: { "arm/v6": "arm" } }, "2.1.9", "Confirmed WrongArchitecture"],
    ["arm/v7", ARM_32, "2.1.9", "Likely WrongArchitecture"],
    ["arm64", SOUND, "2.1.9", "Likely CorruptImageOnNode"],
    ["arm64", { builds: { "arm/v7": "arm" }, isLoneManifest: true }, "2.1.9", "Likely CorruptImageOnNode"],
  ])("on %s, of %j, under %s is %s", async (node, image, version, expected) => {
    expect(verdictOn(waiting("ErrImagePull", NO_MANIFEST, await seen(image, version, node)))).toBe(expected);
  });

  it("is explained, with the setting that brings the fallback back", async () => {
    expect(diagnose(waiting("ErrImagePull", NO_MANIFEST, await seen(ARM_32, "2.1.9")))).toMatchObject({
      summary: expect.stringContaining("runs linux/arm64, and its containerd does not fall back to linux/arm/v7"),
      advice: expect.stringContaining("use_local_image_pull"),
      evidence: [expect.stringContaining("content digest")],
    });
  });

  it.each([
    ["2.1.9", [EVENT], "Confirmed WrongArchitecture"],
    ["2.1.4-k3s1", [EVENT], "Likely WrongArchitecture"],
    ["2.1.9", [], "Likely WrongArchitecture"],
    ["1.7.27", [], "Possible Unknown"],
  ])("in a bare back-off under %s, with the Events %j, is %s", async (version, told, expected) => {
    const more = { ...(await seen(ARM_32, version)), ...events(...told) };
    expect(verdictOn(waiting("ImagePullBackOff", BACK_OFF, more))).toBe(expected);
  });

  it("is not blamed on the node where the registry cannot be asked", () => {
    expect(verdictOn(pasted(EVENT))).toBe("Likely WrongArchitecture");
  });

  it("differs from a layer that is lost", async () => {
    expect(verdictOn(waiting("ErrImagePull", NO_LAYER, await seen(ARM_32, "2.1.9")))).toBe("Likely CorruptImageOnNode");
  });
});

it.each<[TestImage, string, string]>([
  [{ ...SOUND, configured: "amd64" }, "2.2.2", "Confirmed WrongArchitecture"],
  [{ builds: { amd64: "amd64" }, isLoneManifest: true }, "2.3.4-k3s1", "Confirmed WrongArchitecture"],
  [{ ...SOUND, configured: "amd64" }, "", "Likely WrongArchitecture"],
  [{ builds: { amd64: "amd64" } }, "2.2.2", "Likely WrongArchitecture"],
  [{ ...SOUND, configured: "amd64" }, "2.1.9", "Likely CorruptImageOnNode"],
  [SOUND, "2.2.2", "Likely CorruptImageOnNode"],
])("a missing snapshot of %j under %j is %s", async (image, version, expected) => {
  expect(verdictOn(waiting("CreateContainerError", NO_SNAPSHOT, await seen(image, version)))).toBe(expected);
});
