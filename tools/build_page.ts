// Usage: build_page.ts STEM ENTRY TITLE
// Bundles a page into STEM.html, with STEM.gzip and its content security policy in STEM.policy.
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

const [stem, entry, title] = process.argv.slice(2);

const { outputFiles } = buildSync({
  entryPoints: [entry],
  outdir: "page",
  write: false,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["es2022", "chrome111", "firefox115", "safari16.4"],
  jsx: "automatic",
  jsxImportSource: "preact",
  loader: { ".svg": "dataurl" },
});

function output(extension: string): string {
  const file = outputFiles.find(({ path }) => path.endsWith(extension));
  if (!file) throw new Error(`${entry} gave no ${extension}`);
  return file.text;
}

const [script, style] = [output(".js"), output(".css")];
const icon = readFileSync(new URL("../web/shared/icon.svg", import.meta.url), "base64");
const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title} · weir</title>
<link rel="icon" href="data:image/svg+xml;base64,${icon}">
<style>${style}</style>
<noscript>This page needs JavaScript.</noscript>
<div id="app"></div>
<script type="module">${script}</script>
</html>
`;

const hashOf = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
const policy = [
  "default-src 'none'",
  `script-src ${hashOf(script)}`,
  `style-src ${hashOf(style)}`,
  "connect-src 'self'",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

writeFileSync(`${stem}.html`, html);
writeFileSync(`${stem}.gzip`, gzipSync(html, { level: 9 }));
writeFileSync(`${stem}.policy`, policy.join("; "));
