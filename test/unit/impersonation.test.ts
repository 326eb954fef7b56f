import { spawn } from "node:child_process";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { expect, it, onTestFinished, vi } from "vitest";
import { API_VERSION } from "../../src/api/names.ts";
import { Site } from "../../src/kube/kubeconfig.fixture.ts";
import { json, listen, silence } from "../../src/kube/server.fixture.ts";

const BUNDLE = fileURLToPath(new URL("../../dist/podmend.mjs", import.meta.url));

// A policy's status is written by the operator library's HTTP client, and not by podmend's own.
it("writes a policy's status with one header for each impersonated group", async () => {
  const metadata = { name: "default", resourceVersion: "1", generation: 1 };
  const policy = { apiVersion: API_VERSION, kind: "RemediationPolicy", metadata, spec: {} };
  const groupsOfWrites: unknown[] = [];
  const server = createServer(({ method, url = "", headersDistinct }, response) => {
    if (url.includes("watch=true")) return silence(response);
    if (method === "PATCH") groupsOfWrites.push(headersDistinct["impersonate-group"]);
    const items = url.includes("/remediationpolicies") ? [policy] : [];
    json(method === "GET" ? { metadata, items } : policy)(response);
  });
  const site = await Site.start();
  const cluster = { server: `http://127.0.0.1:${await listen(server)}` };
  const file = site.write("config", JSON.stringify(site.kubeconfig({ as: "ann", "as-groups": ["a", "b"] }, cluster)));
  const operator = spawn(process.execPath, [BUNDLE, "run", "--kubeconfig", file], { env: {}, stdio: "ignore" });
  onTestFinished(() => void operator.kill("SIGKILL"));
  await vi.waitUntil(() => groupsOfWrites.length > 0, 30_000);
  expect(groupsOfWrites[0]).toEqual(["a", "b"]);
});
