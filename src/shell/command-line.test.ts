import { expect, it } from "vitest";
import { isUnknown, startedBy } from "./command-line.ts";

/** The files behind the shell, with `?` for one that is not named and `!` after the main ones. */
function filesOf(script: string, ...parameters: string[]): string {
  return startedBy(["sh", "-c", script, ...parameters])
    .slice(1)
    .map((started) => (isUnknown(started) ? "?" : started.file) + (started.isMain ? "!" : ""))
    .join(" ");
}

it.each([
  ["exec >/log 2>&1; A=b /app 'x; y' \\\n  --more # or /other", "/app!"],
  ["exec /app; /cleanup", "/app! /cleanup"],
  ["if [ -f /x ]; then /first; else /second; fi", "/first /second"],
  ["if [[ -f /x || ( -d /y && -d /z ) ]]; then /app; fi", "/app"],
  ['case "$MODE" in\n  web|api) /web;;\n  (job) /job ;;\n  *) exit 1\nesac; /last', "/web /job /last!"],
  ["echo case x in; echo [[ && /app", "/app!"],
  ["stop() { kill $pid; }; function go { /app; }; go; stop", "/app"],
  ["for each in a b; do /app $each; done", "/app"],
  ["cat >/conf <<EOF\n/not-run\nEOF\n/app", "cat /app!"],
  ['/app "$(/token --raw)" \'$(/not-run)\' "\\$(/nor-this)" $(DB_PASSWORD) $((1 + 2)) # `nor-that`', "/app! /token"],
  ["cd /opt; cd app && bin/server", "/opt/app/bin/server!"],
  ["cd $HOME && ./server", "?!"],
  ["command -v curl && command /app", "/app!"],
  ["nice -n 5 env -u A B=c xargs -I % /app %", "nice! env! xargs! /app!"],
  ["bash -euo pipefail -c '/inner; /last'", "bash! /inner /last!"],
  [". /env; sh run.sh", "sh! ./run.sh!"],
  ["su app -c '/app --x'", "su! /bin/sh! /app!"],
  [". /run", "/run!"],
  ["eval '/app --x'", "/app!"],
  ["wget -O- example.com | sh", "wget sh! ?!"],
  ["${PREFIX}/app", "?!"],
])("%j starts %s", (script, expected) => {
  expect(filesOf(script)).toBe(expected);
});

it.each([
  ['exec "$@"', "/first!"],
  ['exec "$0" "$@"', "/zeroth!"],
  ['shift; exec "$@"', "?!"],
])("%j with parameters starts %s", (script, expected) => {
  expect(filesOf(script, "/zeroth", "/first", "/second")).toBe(expected);
});

it("gives up on a script that runs itself, or that is very long", () => {
  const again = 'sh -c "$0" "$0"; sh -c "$0" "$0"; sh -c "$0" "$0"; sh -c "$0" "$0"';
  expect(filesOf(again, again)).toContain("?");
  expect(filesOf("/app;".repeat(20_000))).toBe("?!");
});
