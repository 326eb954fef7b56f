import { describe, expect, it } from "vitest";
import { launchOf } from "./launch.ts";

const container = { name: "app", image: "web" };
const env = [
  { name: "EARLY", value: "$(DIR)" },
  { name: "DIR", value: "/opt" },
  { name: "BIN", value: "$(DIR)/app" },
  { name: "PATH", value: "$(DIR)/bin:$(PATH)" },
  { name: "EMPTY" },
  { name: "HIDDEN", value: "overridden" },
  { name: "HIDDEN", valueFrom: { secretKeyRef: { name: "s", key: "k" } } },
];

describe("launchOf", () => {
  it.each([
    ["$(DIR)/app", "/opt/app"],
    ["$(BIN)", "/opt/app"],
    ["$(EARLY)", "$(DIR)"],
    ["/app$(EMPTY)", "/app"],
    ["$$(DIR)", "$(DIR)"],
    ["$DIR", "$DIR"],
    ["$(UNSET)", "$(UNSET)"],
    ["$(HIDDEN)", "$(HIDDEN)"],
  ])("reads %s as %s", (written, meant) => {
    expect(launchOf({ ...container, env, command: [written], args: [written] })).toMatchObject({
      command: [meant],
      args: [meant],
    });
  });

  it("passes on what decides which file runs", () => {
    const volumeMounts = [{ name: "tools", mountPath: "/tools" }];
    expect(launchOf({ ...container, env, workingDir: "/srv", volumeMounts }, "/bin/x")).toEqual({
      workingDir: "/srv",
      searchPath: "/opt/bin:$(PATH)",
      mountPaths: ["/tools"],
      namedFile: "/bin/x",
    });
  });

  it("stops expanding values that keep doubling", () => {
    const doubling = [
      { name: "A", value: "x" },
      ...Array.from({ length: 64 }, () => ({ name: "A", value: "$(A)$(A)" })),
    ];
    expect(launchOf({ ...container, env: doubling, command: ["$(A)"] }).command).toEqual(["$(A)"]);
  });

  it("leaves the rest to the image", () => expect(launchOf(container)).toEqual({}));
});
