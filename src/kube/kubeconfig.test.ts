import { createServer } from "node:net";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { json, listen, scriptedServer } from "./server.fixture.ts";
import { certificateFor, POD, Site } from "./kubeconfig.fixture.ts";

describe("a kubeconfig that kubectl takes", () => {
  it.each<["clusters" | "users" | "contexts", unknown]>([
    ["contexts", { name: "other", context: { cluster: "", user: "" } }],
    ["contexts", { context: null }],
    ["clusters", { name: "other", cluster: {} }],
    ["clusters", null],
    ["users", { name: "other", user: { exec: { command: "" }, "token-file": "gone" } }],
  ])("may have among its %s the unused entry %j", async (list, entry) => {
    const site = await Site.start();
    const kubeconfig = site.kubeconfig({ token: "t" });
    kubeconfig[list].unshift(entry);
    await site.client(kubeconfig).get(POD);
    expect(site.authorizations).toEqual(["Bearer t"]);
  });

  it.each<[string, (yaml: string) => string | Buffer]>([
    ["a byte-order mark and CRLF", (yaml) => `\ufeff${yaml.replaceAll("\n", "\r\n")}`],
    ["UTF-16, as PowerShell writes", (yaml) => Buffer.from(`\ufeff${yaml}`, "utf16le")],
    ["a second document", (yaml) => `---\n${yaml}---\ncurrent-context: other\n`],
    ["a repeated key", (yaml) => `current-context: other\n${yaml}`],
    ["a merge key", (yaml) => `login: &login {token: t}\n${yaml.replace("token: t", "<<: *login")}`],
    ["yes for true", (yaml) => yaml.replace("certificate-authority: ca.crt", "insecure-skip-tls-verify: yes")],
  ])("may have %s", async (_, rewrite) => {
    const site = await Site.start();
    await site.client(rewrite(stringify(site.kubeconfig({ token: "t", exec: null })))).get(POD);
    expect(site.authorizations).toEqual(["Bearer t"]);
  });

  it("impersonates with every field, and one header for each value", async () => {
    const site = await Site.start();
    const extra = { "acme.com/team": ["x", "y"] };
    const user = { token: "t", as: "żaneta", "as-uid": "7", "as-groups": ["a", "b,c"], "as-user-extra": extra };
    await site.client(site.kubeconfig(user)).get(POD);
    expect(site.callers[0]?.headers).toMatchObject({
      "impersonate-user": [Buffer.from("żaneta").toString("latin1")],
      "impersonate-uid": ["7"],
      "impersonate-group": ["a", "b,c"],
      "impersonate-extra-acme.com%2fteam": ["x", "y"],
    });
  });

  it("prefers its tokenFile, as it is now, to its token", async () => {
    const site = await Site.start();
    const client = site.client(site.kubeconfig({ token: "inline", tokenFile: "token" }));
    await client.get(POD);
    for (const content of ["first\n", "second\r\n", ""]) {
      site.write("token", content);
      await client.get(POD);
    }
    expect(site.authorizations).toEqual(["Bearer inline", "Bearer first", "Bearer second", "Bearer second"]);
  });

  it("has a client certificate beside it or in it", async () => {
    const site = await Site.start();
    const { cert, key } = certificateFor("ann");
    site.write("pki/ann.crt", cert);
    await site.client(site.kubeconfig({ "client-certificate": "pki/ann.crt", "client-key-data": btoa(key) })).get(POD);
    expect(site.callers).toMatchObject([{ commonName: "ann" }]);
  });

  it("has a username with no password", async () => {
    const site = await Site.start();
    await site.client(site.kubeconfig({ username: "ann" })).get(POD);
    expect(site.authorizations).toEqual([`Basic ${btoa("ann:")}`]);
  });

  it("has an OIDC token, which kubectl must renew", async () => {
    const site = await Site.start();
    const tokenUntil = (exp: number) => `e30.${Buffer.from(JSON.stringify({ exp })).toString("base64url")}.x`;
    const clientWith = (token: string) =>
      site.client(site.kubeconfig({ "auth-provider": { name: "oidc", config: { "id-token": token } } }));
    await clientWith(tokenUntil(1e10)).get(POD);
    await expect(clientWith(tokenUntil(1)).get(POD)).rejects.toThrow(/auth-provider oidc .* kubectl/);
    expect(site.authorizations).toEqual([`Bearer ${tokenUntil(1e10)}`]);
  });

  it.each(["http://", ""])("gives no credentials to the plain HTTP server %sHOST:PORT", async (scheme) => {
    const [site, plain] = [await Site.start(), await scriptedServer([json({})])];
    const kubeconfig = site.kubeconfig({ token: "t", as: "bob" }, { server: plain.server.replace("http://", scheme) });
    await site.client(kubeconfig).get(POD);
    await site.client({ ...kubeconfig, users: null }).get(POD);
    expect(plain.seen.map(({ headers }) => [headers.authorization, headers["impersonate-user"]])).toEqual([
      [undefined, "bob"],
      [undefined, undefined],
    ]);
  });

  it("leaves it to a SOCKS proxy to resolve the server's name", async () => {
    const site = await Site.start();
    let asked = "";
    const proxy = createServer((socket) =>
      socket.once("data", () => {
        socket.write(Buffer.from([5, 0]));
        socket.once("data", (request) => {
          asked = request.toString("latin1");
          socket.destroy();
        });
      }),
    );
    const cluster = { server: "https://localhost:1", "proxy-url": `socks5://127.0.0.1:${await listen(proxy)}` };
    await expect(site.client(site.kubeconfig({}, cluster)).delete(POD)).rejects.toThrow("no answer");
    expect(asked).toContain("localhost");
  });
});

describe("a kubeconfig that kubectl refuses", () => {
  it.each<[RegExp, object, object?]>([
    [/user "ann" .*as-groups.* needs as$/, { token: "t", "as-groups": ["a"] }],
    [/user "ann" .*needs client-key/, { "client-certificate": "ca.crt" }],
    [/user "ann" .*exec\.interactiveMode/, { exec: { command: "x", interactiveMode: "Sometimes" } }],
    [/user "ann" .*as-groups: .*expected array/, { as: "bob", "as-groups": "a" }],
    [/cluster "site" .*proxy-url/, {}, { "proxy-url": "ftp://127.0.0.1:1" }],
    [/cluster "site" .*server: is missing/, {}, { server: null }],
    [/^cannot read the tokenFile .*gone \(ENOENT\)$/, { tokenFile: "gone" }],
    [/^cannot read the certificate-authority .*gone \(ENOENT\)$/, {}, { "certificate-authority": "gone" }],
  ])("is refused with %s", async (message, user, cluster) => {
    const site = await Site.start();
    await expect(async () => site.client(site.kubeconfig(user, cluster)).get(POD)).rejects.toThrow(message);
    expect(site.callers).toEqual([]);
  });

  it("is refused if it defines the cluster in use twice", async () => {
    const site = await Site.start();
    const kubeconfig = site.kubeconfig({});
    kubeconfig.clusters.push({ name: "site", cluster: { server: `${site.server}/other` } });
    expect(() => site.client(kubeconfig)).toThrow(/cluster "site" .*more than once/);
  });
});
