import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { ARM64, controller } from "../../test/support/objects.ts";
import type { ImageReader } from "../model/image.ts";
import { loadRegistrySettings } from "../registry/settings.ts";
import { Progress } from "../cli/progress.ts";
import { entryOf, Inventory } from "./inventory.ts";
import { Registries } from "./registries.ts";
import { AT_ONCE, scan } from "./scan.ts";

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
  const registries = new Registries({ client: { readerFor: () => reader }, settings, patienceMs: 0, onWait() {} });
  const surroundings = { get: async () => undefined, nodes: [], policies: [], webhooks: [] };
  const inventory = new Inventory(ARM64, surroundings);
  const names = Array.from({ length: 20 }, (_, index) => `app${index}`);
  for (const [index, image] of names.flatMap((name) => [name, `docker.io/library/${name}:latest`]).entries())
    await inventory.add(entryOf(controller("Deployment", `w${index}`, {}, [{ name: "app", image }])));

  const progress = new Progress({ write() {} });
  const results = await scan(await inventory.finish(), { platform: ARM64, surroundings, registries, progress });
  expect(results.map(({ verdict }) => verdict.kind)).toEqual(Array.from({ length: 40 }, () => "Unchecked"));
  expect(asked).toEqual(names);
  expect(underWay.most).toBe(AT_ONCE);
});
