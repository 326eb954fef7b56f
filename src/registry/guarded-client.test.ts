import { once } from "node:events";
import { createServer } from "node:http";
import type { LookupFunction, Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, it, onTestFinished } from "vitest";
import { GuardedClient } from "../net/guarded-client.ts";
import { readProxySettings } from "../net/proxy.ts";
import { asRegistryError } from "./failure.ts";
import { basic, FakeRegistry, listen } from "./registry.fixture.ts";

/** Every name is this host, so that no request can leave it. */
const lookup: LookupFunction = (_name, { all }, callback) =>
  callback(null, all ? [{ address: "127.0.0.1", family: 4 }] : "127.0.0.1", 4);

function transportWith(env: NodeJS.ProcessEnv = {}) {
  const transport = new GuardedClient({ proxies: readProxySettings(env), timeoutMs: 10_000, lookup });
  onTestFinished(() => transport.close());
  const get = async (url: string, allowLoopback = true) => {
    const response = await transport
      .send({ method: "GET", url: new URL(url), headers: {}, allowLoopback })
      .catch((error) => Promise.reject(asRegistryError(error)));
    await buffer(response.body);
    return response;
  };
  return { transport, get };
}

it("refuses loopback by address, by name and through a pooled connection", async () => {
  const server = await FakeRegistry.start();
  const { get } = transportWith();
  const byName = `http://${server.host.replace("127.0.0.1", "registry.test")}/`;
  expect(await get(byName)).toMatchObject({ status: 404, fromLoopback: true });
  await expect(get(byName, false)).rejects.toMatchObject({ trouble: "Denied" });
  await expect(get(`http://${server.host}/`, false)).rejects.toMatchObject({ trouble: "Denied" });
  expect([server.connections, server.requests.length]).toEqual([1, 1]);
});

it("tries again when the server has dropped a pooled connection", async () => {
  const server = await FakeRegistry.start();
  const { get } = transportWith();
  server.intercept = (_, response) => server.requests.length === 2 && response.writeHead(500).destroy();
  await get(`http://${server.host}/`);
  expect(await get(`http://${server.host}/`)).toMatchObject({ status: 404 });
  expect(server.connections).toBe(2);
});

it("sends plain HTTP to the proxy, whose place on loopback says nothing of the registry's", async () => {
  const proxy = await FakeRegistry.start();
  const { get } = transportWith({ HTTP_PROXY: `http://ann:x@${proxy.host}` });
  expect(await get("http://registry.test:1/v2/")).toMatchObject({ fromLoopback: false });
  expect(proxy.requests[0]?.url.href).toBe("http://registry.test:1/v2/");
  expect(proxy.requests[0]?.headers["proxy-authorization"]).toBe(basic("ann:x"));
});

it("does not take a proxy's refusal for the registry's", async () => {
  const proxy = createServer().on("connect", (_, socket) => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  const { get } = transportWith({ HTTPS_PROXY: await listen(proxy) });
  await expect(get("https://registry.test:1/")).rejects.toMatchObject({
    trouble: "Unreachable",
    message: "registry.test:1 could not be reached (the proxy answered HTTP 403)",
  });
});

it("hangs up on a silent proxy when it is closed", async () => {
  const proxy = createServer();
  const { get, transport } = transportWith({ HTTPS_PROXY: await listen(proxy) });
  const pending = get("https://registry.test:1/");
  const socket: Socket = (await once(proxy, "connect"))[1];
  transport.close();
  await expect(pending).rejects.toThrow("shutting down");
  await once(socket.resume(), "end");
  socket.destroy();
});
