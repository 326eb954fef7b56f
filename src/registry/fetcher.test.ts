import { Readable } from "node:stream";
import { expect, it } from "vitest";
import type { HttpRequest } from "../net/guarded-client.ts";
import { ConnectionError } from "../net/http.ts";
import { Fetcher, type FetchRequest, Throttle } from "./fetcher.ts";
import { DEFAULT_LIMITS } from "./limits.ts";
import { loadRegistrySettings } from "./settings.ts";

const settings = await loadRegistrySettings({ env: {} });

/** No connection is opened: each step is a redirect's location, or an error. After the last comes a 200. */
function scripted(steps: (string | Error)[], overrides: Partial<FetchRequest> = {}) {
  const sent: HttpRequest[] = [];
  const send = async (request: HttpRequest) => {
    const location = steps[sent.push(request) - 1];
    if (location instanceof Error) throw location;
    const rest = { fromLoopback: false, body: Readable.from([]), discard: () => undefined };
    return { url: request.url, status: location ? 307 : 200, headers: { location }, ...rest };
  };
  const fetcher = new Fetcher({
    transport: { send },
    throttle: new Throttle(Date.now),
    settings,
    limits: DEFAULT_LIMITS,
  });
  const request = {
    url: new URL("https://registry.test/a"),
    headers: { authorization: "secret" },
    allowLoopback: true,
  };
  return { sent, done: fetcher.fetch({ kind: "blob", method: "GET", ...request, ...overrides }) };
}

it("keeps credentials within the origin, and drops them for good outside it", async () => {
  const { sent, done } = scripted(["/b", "https://ann:x@registry.test:8443/c", "https://registry.test/d"]);
  expect(await done).toMatchObject({ status: 200, foreign: true });
  expect(sent.map(({ headers }) => headers.authorization)).toEqual(["secret", "secret", undefined, undefined]);
  expect(sent[2]?.url.href).toBe("https://registry.test:8443/c");
});

it("does not post a form on to another host", async () => {
  const { sent, done } = scripted(["https://other.test/"], { method: "POST", body: "refresh_token=secret" });
  await done;
  expect(sent[1]).toMatchObject({ method: "GET", body: undefined });
});

it("forbids loopback after a remote host's redirect", async () => {
  const { sent, done } = scripted(["https://other.test/"]);
  await done;
  expect(sent.map(({ allowLoopback }) => allowLoopback)).toEqual([true, false]);
});

it.each([
  [["http://registry.test/a"], "--insecure-registry"],
  [["ftp://registry.test/a"], "not an HTTP address"],
  [Array(6).fill("/again"), "more than 5 times"],
])("does not follow %j", async (steps, words) => {
  const { sent, done } = scripted(steps);
  await expect(done).rejects.toThrow(words);
  expect(sent).toHaveLength(steps.length);
});

it.each([
  [true, "EPROTO", ["https:", "http:"]],
  [true, "DEPTH_ZERO_SELF_SIGNED_CERT", ["https:"]],
  [false, "EPROTO", ["https:"]],
])("with plainFallback %s, after %s, has tried %j", async (plainFallback, code, protocols) => {
  const { sent, done } = scripted([new ConnectionError("registry.test", code)], { plainFallback });
  await done.catch(() => undefined);
  expect(sent.map(({ url }) => url.protocol)).toEqual(protocols);
});
