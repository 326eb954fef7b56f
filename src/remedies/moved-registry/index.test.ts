import { describe, expect, test, vi } from "vitest";
import { outcomeOfRemedy } from "../../analysis/planning.ts";
import { failedPull } from "../../diagnosis/image/failed-pull.ts";
import type { Mapping } from "../../images/mappings.ts";
import type { RegistryTrouble } from "../../model/image.ts";
import type { Outcome } from "../../model/plan.ts";
import { ConnectionError } from "../../net/http.ts";
import { asRegistryError } from "../../registry/failure.ts";
import { type ImageReference, parseReference } from "../../registry/reference.ts";
import { basic, clientWith, FakeRegistry, pullSecret, requireBasic } from "../../registry/registry.fixture.ts";
import { policySpecSchema } from "../index.ts";
import {
  AMD64_INDEX,
  contextOf as imageContextOf,
  digestOf,
  MISLABELLED,
  MULTI,
  node,
  type TestImage,
  TestRegistry,
  type World,
} from "../multi-arch-image/world.fixture.ts";
import type { RemedyContext } from "../remedy.ts";
import { movedRegistry } from "./index.ts";
import { destinationsOf } from "./moves.ts";

import fc from "fast-check";

const [OLD, NEW] = ["k8s.gcr.io/app:1.0", "registry.k8s.io/app:1.0"];
const DIGEST = digestOf(NEW);
const NOT_FOUND = 'failed to resolve reference "x": x: not found';
const DENIED = "pull access denied, repository does not exist or may require authorization";
const NO_HOST = "failed to do request: dial tcp: lookup old.example: no such host";
const NO_DNS = "failed to do request: dial tcp: lookup old.example on 10.0.0.1:53: server misbehaving";
const MAPPED = { image: "old.example/app:1.0", mappings: [{ from: "old.example/*", to: "registry.k8s.io/*" }] };

interface Story extends Partial<Omit<World, "registry">> {
  images?: Record<string, TestImage>;
  troubles?: Record<string, RegistryTrouble>;
  /** The host that podmend cannot look up when it asks for the old image, and Node's code for why. */
  lookup?: [host: string, code: string];
  /** The kubelet's. */
  error?: string;
  reason?: string;
  mappings?: Mapping[];
  changes?: Partial<RemedyContext>;
}

async function contextOf(story: Story): Promise<RemedyContext> {
  const { image = OLD, error = NOT_FOUND, reason = "ErrImagePull", mappings, lookup } = story;
  const registry = new TestRegistry(story.images ?? { [NEW]: MULTI });
  for (const [start, trouble] of Object.entries(story.troubles ?? {})) registry.troubles.set(start, trouble);
  const base = await imageContextOf({ ...story, image, registry });
  if (lookup) {
    const { trouble, message } = asRegistryError(new ConnectionError(...lookup));
    vi.spyOn(registry, "resolve").mockResolvedValueOnce({ ok: false, trouble, message });
  }
  const evidence = {
    ...base.evidence,
    status: { ...base.evidence.status, state: { waiting: { reason, message: error } } },
  };
  const diagnosis = failedPull(evidence);
  if (!diagnosis) throw new Error(`no diagnosis for: ${error}`);
  const policy = policySpecSchema.parse({ remedies: { movedRegistry: { mappings } } });
  return { ...base, evidence, diagnosis, policy, ...story.changes };
}

/** The new images, or the refusal's reason. */
function gist(outcome: Outcome | undefined): string | undefined {
  if (!outcome || "refusal" in outcome) return outcome?.refusal.reason;
  return outcome.plan.steps
    .flatMap((step) => (step.kind === "patch" ? step.changes.map(({ to }) => to as string) : []))
    .join(" ");
}

const withSetup = (image: string): Story => ({ spec: { initContainers: [{ name: "setup", image }] } });
const mixed = [node("pc", "amd64"), node("pi", "arm64")];
const toMirror = [{ from: "k8s.gcr.io/*", to: "mirror.example/*" }];

describe.each<[string | undefined, Record<string, Story>]>([
  [
    NEW,
    {
      "a documented move": {},
      "the oldest name": { image: "gcr.io/google_containers/app:1.0" },
      "a mapping": MAPPED,
      "a retired place that denies everyone": { error: DENIED, troubles: { [OLD]: "Denied" } },
      "a host that neither the node nor podmend finds": {
        ...MAPPED,
        error: NO_HOST,
        lookup: ["old.example", "ENOTFOUND"],
      },
      "a node with no DNS, where podmend sees the image gone": { ...MAPPED, error: NO_DNS },
      "a mapping whose target lacks it": { mappings: toMirror },
      "a platform that the pods cannot land on": {
        images: { [NEW]: AMD64_INDEX },
        nodes: mixed,
        spec: { nodeSelector: { "kubernetes.io/arch": "amd64" } },
      },
      "a second image that has not left": {
        ...withSetup("k8s.gcr.io/setup:1"),
        images: { [NEW]: MULTI, "k8s.gcr.io/setup:1": MULTI, "registry.k8s.io/setup:1": MULTI },
      },
    },
  ],
  [`${NEW}@${DIGEST}`, { "a pinned tag": { image: `${OLD}@${DIGEST}`, troubles: { [OLD]: "NotFound" } } }],
  [
    `registry.k8s.io/app@${DIGEST}`,
    { "a bare digest": { image: `k8s.gcr.io/app@${DIGEST}`, troubles: { "k8s.gcr.io": "NotFound" } } },
  ],
  [
    "mirror.example/app:1.0",
    { "a mapping before a move": { mappings: toMirror, images: { [NEW]: MULTI, "mirror.example/app:1.0": MULTI } } },
  ],
  [
    `registry.k8s.io/setup:1 ${NEW}`,
    {
      "two images": { ...withSetup("k8s.gcr.io/setup:1"), images: { [NEW]: MULTI, "registry.k8s.io/setup:1": MULTI } },
    },
  ],
  [undefined, { "an image that podmend still finds": { images: { [OLD]: MULTI, [NEW]: MULTI } } }],
  [
    "NotProved",
    {
      "an outage that podmend meets": { troubles: { [OLD]: "Unreachable" } },
      "a rate limit that podmend meets": { troubles: { [OLD]: "RateLimited" } },
      "a denial by a place that may be private": { ...MAPPED, error: DENIED, troubles: { "old.example": "Denied" } },
      "a denial by a place that lives on": {
        image: "bitnami/app:1.0",
        error: DENIED,
        troubles: { "bitnami/": "Denied" },
        images: { "docker.io/bitnamilegacy/app:1.0": MULTI },
      },
      "DNS that is down for podmend": { ...MAPPED, error: NO_HOST, lookup: ["old.example", "EAI_AGAIN"] },
      "DNS that is down for the node": { ...MAPPED, error: NO_DNS, lookup: ["old.example", "ENOTFOUND"] },
      "a mirror with no address": { ...MAPPED, error: NO_HOST, lookup: ["mirror.example", "ENOTFOUND"] },
      "a mapping's target that is down": { mappings: toMirror, troubles: { "mirror.example": "Unreachable" } },
    },
  ],
  [
    "NotAtNewPlace",
    {
      "another tag": { images: { "registry.k8s.io/app:1.1": MULTI } },
      "another digest": { image: `${OLD}@${digestOf("other")}` },
      "the digest under another tag": { image: `k8s.gcr.io/app:2.0@${DIGEST}`, troubles: { "k8s.gcr.io": "NotFound" } },
      "a platform that another node has": { images: { [NEW]: AMD64_INDEX }, nodes: mixed },
      "a mislabelled build": { images: { [NEW]: MISLABELLED } },
      "a new place that denies the pod": { troubles: { [NEW]: "Denied" } },
      "a second image that is in neither place": withSetup("k8s.gcr.io/setup:1"),
      "a mapping that gives no reference": { ...MAPPED, mappings: [{ from: "old.example/*", to: "new.example//*" }] },
    },
  ],
  ["Injected", { "an injected container": { changes: { injection: {} } } }],
  ["Banned", { "a plan that failed": { changes: { isBanned: () => true } } }],
])("the outcome is %s", (expected, stories) => {
  test.each(Object.entries(stories))("for %s", async (_, story) => {
    expect(gist(await outcomeOfRemedy(movedRegistry, await contextOf(story)))).toBe(expected);
  });
});

test.each<[string, Story]>([
  ["no move matches", { image: "quay.io/app:1.0" }],
  ["a host only begins like one that moved", { image: "k8s.gcr.io.example/app:1.0" }],
  ["Bitnami's latest is missing", { image: "bitnami/app" }],
  ["the node meets a rate limit", { error: "429 Too Many Requests" }],
  ["the node meets an outage", { error: "503 Service Unavailable" }],
  ["the node meets a bad certificate", { error: "x509: certificate has expired" }],
  ["the node lacks credentials", { error: "no basic auth credentials" }],
  ["the node may not pull", { reason: "ErrImageNeverPull", error: "is not present with pull policy of Never" }],
])("no registry is asked when %s", async (_, story) => {
  const context = await contextOf(story);
  const resolve = vi.spyOn(context.images, "resolve");
  expect(await outcomeOfRemedy(movedRegistry, context)).toBeUndefined();
  expect(resolve).not.toHaveBeenCalled();
});

test("each host gets its own credentials, and never the other's", async () => {
  const [old, next] = [await FakeRegistry.start(), await FakeRegistry.start()];
  [old.intercept, next.intercept] = [requireBasic("old:one"), requireBasic("new:two")];
  await next.putImage("app:1.0");
  const client = await clientWith();
  const outcomeWith = async (...secrets: string[]): Promise<string | undefined> => {
    const mappings = [{ from: `${old.host}/app`, to: `${next.host}/app` }];
    const changes = { images: client.readerFor(secrets) };
    return gist(
      await outcomeOfRemedy(
        movedRegistry,
        await contextOf({ image: `${old.host}/app:1.0`, nodes: [node("pc", "amd64")], mappings, changes }),
      ),
    );
  };
  const [ofOld, ofNew] = [pullSecret(old.host, "old", "one"), pullSecret(next.host, "new", "two")];
  expect(await outcomeWith(ofNew)).toBe("NotProved");
  expect(await outcomeWith(ofOld)).toBe("NotAtNewPlace");
  expect(await outcomeWith(ofOld, ofNew)).toBe(`${next.host}/app:1.0`);
  const loginsAt = ({ requests }: FakeRegistry): string[] => [
    ...new Set(requests.flatMap(({ headers }) => headers.authorization ?? [])),
  ];
  expect([loginsAt(old), loginsAt(next)]).toEqual([[basic("old:one")], [basic("new:two")]]);
});

test("a documented move keeps the path below it, the tag and the digest", () => {
  const places = fc.constantFrom(
    ["k8s.gcr.io", "registry.k8s.io"],
    ["gcr.io/google-containers", "registry.k8s.io"],
    ["bitnami", "docker.io/bitnamilegacy"],
    ["index.docker.io/bitnami", "docker.io/bitnamilegacy"],
  );
  const path = fc.stringMatching(/^[a-z]{1,8}(\/[a-z0-9]{1,8}){0,2}$/);
  const version = fc.oneof(fc.stringMatching(/^:v?\d[\w.-]{0,12}$/), fc.constantFrom(`@${DIGEST}`, `:1.0@${DIGEST}`));
  fc.assert(
    fc.property(places, path, version, ([from, to], below, rest) => {
      const image = parseReference(`${from}/${below}${rest}`) as ImageReference;
      expect(destinationsOf(image, []).map((each) => each.image)).toEqual([`${to}/${below}${rest}`]);
    }),
    { seed: 8, numRuns: 200 },
  );
});
