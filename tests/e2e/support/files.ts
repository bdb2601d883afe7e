import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = mkdtempSync(join(tmpdir(), "weir-e2e-"));
process.once("exit", () => rmSync(root, { recursive: true, force: true }));

/** A new directory that is removed when the tests end. */
export function scratchDir(): string {
  return mkdtempSync(join(root, "d"));
}

/** Compiles a C file of this folder, and gives the library for LD_PRELOAD. */
export function buildPreload(name: string): string {
  const library = join(root, `${name}.so`);
  const source = fileURLToPath(new URL(name, import.meta.url));
  if (!existsSync(library)) execFileSync("cc", ["-shared", "-fPIC", "-o", library, source]);
  return library;
}

/** YAML text, or an object, which is written as JSON and so is YAML too. */
export type Config = string | Record<string, unknown>;

export function writeConfig(config: Config, file = join(scratchDir(), "config.yaml")): string {
  writeFileSync(file, typeof config === "string" ? config : JSON.stringify(config, null, 2));
  return file;
}

export interface Certificate {
  certFile: string;
  keyFile: string;
  cert: string;
  key: string;
}

/** A self-signed certificate. Weir trusts it when SSL_CERT_FILE is its certFile. */
export function makeCertificate(names = "IP:127.0.0.1,DNS:localhost"): Certificate {
  const dir = scratchDir();
  const certFile = join(dir, "cert.pem");
  const keyFile = join(dir, "key.pem");
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test";
  const output = ["-addext", `subjectAltName=${names}`, "-out", certFile, "-keyout", keyFile];
  execFileSync("openssl", [...request.split(" "), ...output], { stdio: "pipe" });
  const [cert, key] = [readFileSync(certFile, "utf8"), readFileSync(keyFile, "utf8")];
  return { certFile, keyFile, cert, key };
}
