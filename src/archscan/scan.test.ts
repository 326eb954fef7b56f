import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { ARM64, controller } from "../../test/support/objects.ts";
import type { ImageReader } from "../model/image.ts";
import { loadRegistrySettings } from "../registry/settings.ts";
import { Inventory, withTemplate } from "./inventory.ts";
import { CachedRegistries } from "./registries.ts";
import { AT_ONCE, scan, type ScanTools } from "./scan.ts";

test("images are asked for several at once, and each once however it is spelt, even if the answer is a failure", async () => {
  const asked: string[] = [];
  const underWay = { now: 0, most: 0 };
  const down = { ok: false, trouble: "Unreachable", message: "it is down" } as const;
  const reader: ImageReader = {
    async resolve(image) {
      asked.push(image);
      underWay.most = Math.max(underWay.most, ++underWay.now);
      await setImmediate();
      underWay.now--;
      return down;
    },
    inspect: async () => down,
    listTags: async () => down,
  };
  const settings = await loadRegistrySettings({ env: {} });
  const registries = new CachedRegistries({
    client: { readerFor: () => reader },
    settings,
    rateLimitWaitMs: 0,
    onWait() {},
  });
  const cluster = { get: async () => undefined, nodes: [], policies: [], webhooks: [] };
  const inventory = new Inventory(ARM64, cluster);
  const names = Array.from({ length: 20 }, (_, index) => `app${index}`);
  for (const [index, image] of names.flatMap((name) => [name, `docker.io/library/${name}:latest`]).entries())
    await inventory.add(withTemplate(controller("Deployment", `w${index}`, {}, [{ name: "app", image }])));

  const progress: ScanTools["progress"] = {
    async count(_title, _total, run) {
      await run((_name, work) => work());
    },
  };
  const results = await scan(await inventory.finish(), { platform: ARM64, cluster, registries, progress });
  expect(results.map(({ compatibility }) => compatibility.kind)).toEqual(Array.from({ length: 40 }, () => "Unchecked"));
  expect(asked).toEqual(names);
  expect(underWay.most).toBe(AT_ONCE);
});
