import { expect, it } from "vitest";
import { object, reader } from "../../test/support/objects.ts";
import { lookUpService } from "./lookups.ts";

const db = {
  ...object("v1", "Service", "db"),
  spec: { clusterIP: "192.0.2.7", ports: [{ port: 5432 }], selector: { app: "db" } },
};
const slice = {
  ...object("discovery.k8s.io/v1", "EndpointSlice", "db-x", { labels: { "kubernetes.io/service-name": "db" } }),
  endpoints: [{ conditions: { ready: true } }, { conditions: { ready: false } }],
};

it.each([
  "db",
  "DB.shop",
  "db.shop.svc",
  "db.shop.svc.cluster.local.",
  "db-0.db",
  "db-0.db.shop",
  "db-0.db.shop.svc.k3s.lan",
  "192.0.2.7",
])("finds the Service behind %s", async (host) => {
  const value = { namespace: "shop", name: "db", ports: [5432], selector: { app: "db" }, readyEndpoints: 1 };
  expect(await lookUpService(reader([db, slice]), host, "shop")).toEqual({ state: "present", value });
});

it.each([
  ["cache", "absent"],
  ["db.other.svc.cluster.local", "absent"],
  ["example.com", "notFetched"],
  ["db.shop.example.com", "notFetched"],
  ["localhost", "notFetched"],
  ["192.0.2.8", "notFetched"],
  ["../secrets", "notFetched"],
])("says of %s that it is %s", async (host, state) => {
  expect(await lookUpService(reader([db, slice]), host, "shop")).toMatchObject({ state });
});

it("claims nothing that it was denied", async () => {
  expect(await lookUpService(reader([db], ["Service"]), "db", "shop")).toMatchObject({ state: "denied" });
  expect(await lookUpService(reader([db], ["EndpointSlice"]), "db", "shop")).toMatchObject({
    value: { readyEndpoints: undefined },
  });
});
