import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

const PAGES = readdirSync("docs")
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);

const read = (path) => readFileSync(path, "utf8");

function anchorsOf(page) {
  return Array.from(read(page).matchAll(/^#+ (.*)$/gm), ([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

test("every link within the docs leads to a file and a heading", () => {
  const broken = [];
  for (const page of ["README.md", ...PAGES]) {
    for (const [link, path, anchor] of read(page).matchAll(/\]\((?!\w+:)([^)#]*)#?([^)]*)\)/g)) {
      const target = path ? join(dirname(page), path) : page;
      if (!existsSync(target) || (anchor && !anchorsOf(target).includes(anchor))) {
        broken.push(`${page}: ${link}`);
      }
    }
  }
  assert.deepEqual(broken, []);
});

test("the README links every page", () => {
  const readme = read("README.md");
  assert.deepEqual(
    PAGES.filter((page) => !readme.includes(`](${page})`)),
    [],
  );
});
