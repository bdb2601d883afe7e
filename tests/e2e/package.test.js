import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { before, test } from "node:test";
import { assertServed, BINARY, scratchDir, startWeir } from "./support/index.ts";

const skip = spawnSync("dpkg-deb", ["--version"]).status !== 0 && "this system has no dpkg";
const output = (program, ...args) => execFileSync(program, args, { encoding: "utf8" }).trim();
const root = scratchDir();
const unpacked = (path) => join(root, path);
let deb;

before(() => {
  if (skip) return;
  deb = output("packaging/make-deb.sh", dirname(BINARY), scratchDir());
  output("dpkg-deb", "--extract", deb, root);
});

test("the package depends on each library that it links, and on no toolchain", { skip }, () => {
  const depends = output("dpkg-deb", "--field", deb, "Depends").split(", ");
  const names = depends.map((each) => each.split(" ")[0]);
  const needed = output("objdump", "-p", unpacked("usr/bin/weir")).matchAll(/NEEDED +(\S+)/g);

  const owners = [...needed].map(([, file]) => output("dpkg-query", "-S", `*/${basename(file)}`));

  assert.ok(owners.length > 5);
  for (const found of owners) {
    // A library may be named by a package that it provides, such as libspdlog1.10-fmt9.
    const provides = (line) => names.some((name) => name.startsWith(line.split(":")[0]));
    assert.ok(found.split("\n").some(provides), found);
  }
  assert.deepEqual(
    names.filter((name) => /-dev$|node|npm/.test(name)),
    [],
  );
  assert.match(output("apt-get", "--simulate", "install", deb), /^(Inst )?weir /m);
  assert.equal(statSync(unpacked("etc/default/weir")).mode & 0o777, 0o600);
});

test("the unit's command serves the example config, with nothing on the path", {
  skip,
}, async (t) => {
  const unit = readFileSync(unpacked("usr/lib/systemd/system/weir.service"), "utf8");
  const [, config] = /^ExecStart=weir serve --config (\S+) --data-dir \S+ \$WEIR_OPTIONS$/m.exec(
    unit,
  );
  // The launcher is given the built binary as $0, and runs the packaged one in its place.
  const launcher = ["/bin/sh", "-c", `exec '${unpacked("usr/bin/weir")}' "$@"`];
  const env = { PATH: "/nonexistent", DATABASE_URL: "", REDIS_URL: "" };

  const weir = await startWeir(t, { launcher, env, args: ["--config", unpacked(config)] });

  const key = await weir.makeKey({ plan: "standard" });
  assertServed(await weir.chat(key, { model: "demo" }));
  assert.equal((await weir.get("/ui")).status, 200);
  assert.equal(weir.process.stderr.match(/warning|error/), null);
});

test("the manual page has every command", { skip }, () => {
  const page = output("gzip", "-dc", unpacked("usr/share/man/man1/weir.1.gz"));
  const [, listed] = /Subcommands:\n(.*?)\n\n/s.exec(output(BINARY, "--help"));

  for (const [, name] of listed.matchAll(/^ {2}(\S+)/gm))
    assert.ok(page.includes(`.SS "weir ${name}"`));
  assert.match(page, /\.SS "weir import litellm"\n.*\\-\\-dry\\-run/s);
});

test("the manual's links lead to files of the package", { skip }, () => {
  const docs = unpacked("usr/share/doc/weir/docs");
  const pages = readdirSync(docs).filter((name) => name.endsWith(".md"));
  const text = pages.map((name) => readFileSync(join(docs, name), "utf8")).join("\n");

  const links = [...text.matchAll(/\]\((?!https?:)([^#)]+)/g)].map(([, path]) => path);

  assert.ok(links.includes("../packaging/monitoring"));
  assert.deepEqual(
    links.filter((path) => !existsSync(join(docs, path))),
    [],
  );
});
