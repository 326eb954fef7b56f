import { mkdir, readlink, rename, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { AMD64, basic, clientWith, FakeRegistry, folderOf, pullSecret, requireBasic } from "../registry.fixture.ts";

/** A Secret's volume. The kubelet writes each version into a new folder, and renames a link over `..data`. */
async function secretVolume() {
  const folder = await folderOf({});
  await symlink("..data/config.json", join(folder, "config.json"));
  let version = 0;
  const publish = async (content: string) => {
    const [old, next] = [await readlink(join(folder, "..data")).catch(() => undefined), `..${++version}`];
    await mkdir(join(folder, next));
    await writeFile(join(folder, next, "config.json"), content);
    await symlink(next, join(folder, "..data_tmp"));
    await rename(join(folder, "..data_tmp"), join(folder, "..data"));
    if (old) await rm(join(folder, old), { recursive: true });
  };
  return { folder, publish };
}

/** The clock stands still, so that nothing in a cache expires. */
async function mounted() {
  const registry = await FakeRegistry.start();
  await registry.putImage("app:1");
  const { folder, publish } = await secretVolume();
  const rotate = (password: string) => publish(pullSecret(registry.host, "ann", password));
  await rotate("old");
  const reader = (await clientWith({ env: { DOCKER_CONFIG: folder }, now: () => 0 })).readerFor([]);
  return { registry, rotate, reader, app: `${registry.host}/app:1` };
}

describe("a config.json that the kubelet rotates", () => {
  it.each([401, 403, 404])("ends the memory of a %i for the old password", async (status) => {
    const { registry, rotate, reader, app } = await mounted();
    registry.intercept = (request, response) =>
      request.headers.authorization === basic("ann:old")
        ? response.writeHead(status).end()
        : requireBasic("ann:new")(request, response);
    expect(await reader.resolve(app)).toMatchObject({ ok: false });
    const requests = registry.requests.length;
    await reader.resolve(app);
    expect(registry.requests).toHaveLength(requests);
    await rotate("new");
    expect(await reader.resolve(app)).toMatchObject({ ok: true });
  });

  it("ends that of a miss that was under way", async () => {
    const { registry, rotate, reader, app } = await mounted();
    registry.intercept = async (_, response) => {
      registry.intercept = requireBasic("ann:new");
      await rotate("new");
      response.writeHead(404).end();
    };
    await reader.resolve(app);
    expect(await reader.resolve(app)).toMatchObject({ ok: true });
  });

  it("retires the old password's token, even in the middle of an inspection, and keeps what was read", async () => {
    const { registry, rotate, reader, app } = await mounted();
    const service = await FakeRegistry.start();
    service.intercept = ({ headers }, response) =>
      response.end(JSON.stringify({ token: headers.authorization === basic("ann:new") ? "new" : "old" }));
    registry.intercept = async ({ method, headers, url }, response) => {
      if (!headers.authorization)
        response.writeHead(401, { "www-authenticate": `Bearer realm="http://${service.host}/"` }).end();
      else if (method === "GET" && url.pathname.includes("/manifests/")) await rotate("new");
    };
    expect(await reader.inspect(app, AMD64, {})).toMatchObject({ ok: true });
    const tokens = registry.requests.flatMap(({ headers }) => headers.authorization ?? []);
    expect(tokens).toEqual(["Bearer old", "Bearer old", "Bearer new", "Bearer new"]);

    await rotate("newer");
    const requests = registry.requests.length;
    expect(await reader.inspect(app, AMD64, {})).toMatchObject({ ok: true });
    expect(registry.requests).toHaveLength(requests);
  });
});
