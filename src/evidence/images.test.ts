import { describe, expect, it, vi } from "vitest";
import { ARM64, crashing, OLD_IMAGE, object, pod, reader, type State, waiting } from "../../test/support/objects.ts";
import type { ContainerEvidence } from "../model/evidence.ts";
import type { ImageReader, RegistryTrouble } from "../model/image.ts";
import { imagesOf, proveImage, referencesThatRan } from "./images.ts";

const DIGEST = `sha256:${"a".repeat(64)}`;
const RAN = `example.com/shop/web@${DIGEST}`;
const ALIAS = `example.com/shop/alias@${DIGEST}`;
const PINNED = `${OLD_IMAGE}@sha256:${"b".repeat(64)}`;
const FACTS = { digest: DIGEST, platforms: [ARM64], isIndex: true };

function evidence(imageID?: string, image = OLD_IMAGE, state: State = crashing(1)): ContainerEvidence {
  return {
    container: { name: "app", image },
    role: "app",
    status: { name: "app", ...state, imageID },
    log: { state: "absent" },
    node: { state: "present", value: { name: "arm", platform: ARM64 } },
    image: { state: "notFetched" },
    helm: { state: "notFetched" },
  };
}

/** Fails with each of the troubles in turn, and then answers. */
function registry(...troubles: RegistryTrouble[]) {
  const inspect = vi.fn<ImageReader["inspect"]>(async () => {
    const trouble = troubles.shift();
    return trouble ? { ok: false, trouble, message: "refused" } : { ok: true, value: FACTS };
  });
  return { inspect, resolve: vi.fn(), listTags: vi.fn() };
}

describe("referencesThatRan", () => {
  it.each<[string, ContainerEvidence, string[]]>([
    ["the digest that ran, not the tag", evidence(RAN), [RAN]],
    ["the same under Docker's prefix", evidence(`docker-pullable://${RAN}`), [RAN]],
    ["an alias on the same registry too", evidence(ALIAS), [RAN, ALIAS]],
    ["no other registry", evidence(`other.example/web@${DIGEST}`), [RAN]],
    ["a pinned reference as written", evidence(RAN, PINNED), [PINNED]],
    ["the tag when nothing ran", evidence(), [OLD_IMAGE]],
    [
      "the tag that cannot be pulled, whatever ran before",
      evidence(RAN, OLD_IMAGE, waiting("ErrImagePull")),
      [OLD_IMAGE],
    ],
    ["nothing for an image imported on the node", evidence(DIGEST), []],
  ])("gives %s", (_, given, references) => expect(referencesThatRan(given)).toEqual(references));
});

describe("proveImage", () => {
  it.each<[string, ContainerEvidence, RegistryTrouble[], object, string[]]>([
    ["proves what ran", evidence(ALIAS), [], { proved: true, facts: FACTS }, [RAN]],
    ["tries the alias when the name is not found", evidence(ALIAS), ["NotFound"], { proved: true }, [RAN, ALIAS]],
    ["stops at a rate limit", evidence(ALIAS), ["RateLimited"], { proved: false, trouble: "RateLimited" }, [RAN]],
    [
      "names a pull secret that it may not read",
      evidence(RAN),
      ["Denied"],
      { proved: false, message: expect.stringContaining("regcred") },
      [RAN],
    ],
    ["proves nothing of an imported image", evidence(DIGEST), [], { proved: false }, []],
    ["does not guess the platform", { ...evidence(RAN), node: { state: "absent" } }, [], { proved: false }, []],
  ])("%s", async (_, given, troubles, value, asked) => {
    const images = registry(...troubles);
    expect(await proveImage(given, { images, deniedSecrets: ["regcred"] })).toMatchObject({ state: "present", value });
    expect(images.inspect.mock.calls.map(([reference]) => reference)).toEqual(asked);
  });
});

describe("imagesOf", () => {
  const secret = (name: string, key: string, namespace = "shop") => ({
    ...object("v1", "Secret", name, { namespace }),
    data: { [key]: btoa(name) },
  });
  const account = {
    ...object("v1", "ServiceAccount", "default"),
    imagePullSecrets: [{ name: "own" }, { name: "legacy" }],
  };
  const objects = [
    account,
    secret("own", ".dockerconfigjson"),
    secret("legacy", ".dockercfg"),
    secret("foreign", ".dockerconfigjson", "other"),
  ];
  const subject = pod({ app: crashing(1) }, { spec: { imagePullSecrets: [{ name: "own" }, { name: "foreign" }] } });

  it.each([
    ["uses the pod's and its account's secrets, from its namespace only", [], ["own", "legacy"], []],
    ["does without the account", ["ServiceAccount"], ["own"], []],
    ["notes the secrets that it may not read", ["Secret"], [], ["own", "foreign", "legacy"]],
  ])("%s", async (_, forbidden, used, denied) => {
    const readerFor = vi.fn(() => registry());
    expect((await imagesOf(reader(objects, forbidden), { readerFor }, subject)).deniedSecrets).toEqual(denied);
    expect(readerFor).toHaveBeenCalledWith(used);
  });
});
