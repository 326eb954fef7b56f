import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const PAGES = readdirSync(join(ROOT, "docs"), { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".md"))
  .map((path) => join("docs", path));

const withoutCodeBlocks = (path: string) => readFileSync(path, "utf8").replace(/^ *```[\s\S]*?^ *```/gm, "");

/** The anchors that GitHub gives a page's headings. */
const anchorsIn = (path: string) =>
  [...withoutCodeBlocks(path).matchAll(/^#+ (.+)$/gm)].map(([, heading = ""]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

function resolves(page: string, link: string): boolean {
  const [file, anchor] = link.split("#");
  const target = file ? join(dirname(page), file) : page;
  return existsSync(target) && (anchor === undefined || anchorsIn(target).includes(anchor));
}

test.each(["README.md", ...PAGES])("every relative link and anchor in %s resolves", (name) => {
  const page = join(ROOT, name);
  const prose = withoutCodeBlocks(page).replace(/`[^`\n]*`/g, "");
  const links = [...prose.matchAll(/\]\((?![a-z]+:)([^)\s]+)\)/g)].map(([, link = ""]) => link);
  expect(links.filter((link) => !resolves(page, link))).toEqual([]);
});
