import { expect, test } from "vitest";
import { ARM64 } from "../../test/support/objects.ts";
import type { Launch, NodePlatform } from "../model/image.ts";
import { MISLABELLED, MULTI, type TestImage, TestRegistry } from "../remedies/multi-arch-image/world.fixture.ts";
import { checkCompatibility, isIncompatible } from "./compatibility.ts";

const ARM_V7 = { os: "linux", architecture: "arm", variant: "v7" };

async function verdictFor(image: TestImage, platform: NodePlatform, launch: Launch = {}): Promise<string> {
  const access = { images: new TestRegistry({ "app:1": image }), deniedSecrets: [] };
  const compatibility = await checkCompatibility(
    { container: { name: "app", image: "app:1" }, launch },
    access,
    platform,
  );
  return isIncompatible(compatibility) ? `${compatibility.confidence} ${compatibility.kind}` : compatibility.kind;
}

test.each([
  ["cd / && /native >/dev/null 2>&1; echo over", "Fine"],
  ["/native &>/dev/null & wait", "Fine"],
  ['/native --motd "up; /foreign" # or /foreign', "Fine"],
  ["/foreign; /native", "Unchecked"],
  ["/native & /foreign & wait", "Unchecked"],
  ["cd /app && ./server; echo over", "Unchecked"],
  ["server; echo over", "Unchecked"],
  ["timeout 5 /foreign", "Confirmed Mislabelled"],
  ["/native; exec /foreign", "Confirmed Mislabelled"],
  ["timeout 5 /foreign; echo", "Unchecked"],
  ['/foreign --motd "up; running"', "Confirmed Mislabelled"],
])("the inline script `%s` is %s", async (script, expected) => {
  const image = { ...MISLABELLED, programs: ["/foreign"], nativePrograms: ["/native", "timeout"] };
  expect(await verdictFor(image, ARM64, { command: ["/bin/sh", "-c", script] })).toBe(expected);
});

test("a script that is named like a wrapper, and leads to no program, is not fine", async () => {
  expect(await verdictFor({ ...MULTI, command: ["/watch"], scripts: ["/watch"] }, ARM64)).toBe("Unchecked");
});

const V6: TestImage = { builds: { "arm/v6": "arm" } };
const V7: TestImage = { builds: { "arm/v7": "arm" } };
const WRONG_CONFIG: TestImage = { ...MULTI, configured: "amd64" };
const WRONG_LABEL: TestImage = { builds: { amd64: "arm64" }, isLoneManifest: true };

test.each<[TestImage, NodePlatform, string[], string]>([
  [V6, ARM_V7, ["1.7.27", "2.1.4-k3s1"], "Fine"],
  [V6, ARM_V7, ["1.7.27", "2.1.9"], "Likely NoBuild"],
  [V6, ARM_V7, [], "Possible NoBuild"],
  [{ ...V6, isLoneManifest: true }, ARM_V7, ["2.1.9"], "Fine"],
  [V7, ARM_V7, ["2.1.9"], "Fine"],
  [V7, ARM64, ["1.7.27"], "Possible NoBuild"],
  [V7, ARM64, ["2.1.9"], "Likely NoBuild"],
  [MULTI, { os: "linux", architecture: "amd64", variant: "v3" }, ["2.1.9"], "Fine"],
  [WRONG_CONFIG, ARM64, ["2.1.9"], "Fine"],
  [WRONG_CONFIG, ARM64, ["2.2.2"], "Likely Mislabelled"],
  [WRONG_CONFIG, ARM64, ["2.3.4"], "Possible Mislabelled"],
  [WRONG_CONFIG, ARM64, [], "Possible Mislabelled"],
  [WRONG_LABEL, ARM64, ["2.2.2"], "Likely Mislabelled"],
  [WRONG_LABEL, ARM64, [], "Fine"],
])("%j on %j with containerd %j is %s", async (image, platform, versions, expected) => {
  const runtimes = versions.map((version) => `containerd://${version}`);
  expect(await verdictFor(image, { ...platform, runtimes })).toBe(expected);
});
