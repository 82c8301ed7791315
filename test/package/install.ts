import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll } from "vitest";
import { manifest } from "../../scripts/modules.ts";
import { ROOT } from "../support/cli.ts";

/** Gives what the program printed, or fails with that. */
export async function run(cwd: string, [program, ...args]: string[], env: Record<string, string> = {}) {
  const options = { cwd, env: { ...process.env, ...env }, maxBuffer: 2 ** 26 };
  const { stdout } = await promisify(execFile)(program!, args, options).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** Of the real home, npm gets its configuration and its cache. */
function npm(cwd: string, ...args: string[]) {
  const home = process.env.TEARDOWN_REAL_HOME!;
  return run(cwd, ["npm", ...args, "--loglevel=error"], {
    npm_config_userconfig: join(home, ".npmrc"),
    npm_config_cache: join(home, ".npm"),
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_fund: "false",
  });
}

/** The ways a user installs the package, from a copy of the working tree, in a folder outside the checkout. */
export function installer() {
  const scratch = mkdtempSync(join(tmpdir(), "teardown-package-"));
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));

  async function copyOfSource() {
    const copy = mkdtempSync(join(scratch, "source-"));
    const listed = await run(ROOT, ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    for (const path of listed.split("\0")) {
      if (path && existsSync(join(ROOT, path))) cpSync(join(ROOT, path), join(copy, path));
    }
    return copy;
  }

  return {
    async tarball() {
      const source = await copyOfSource();
      symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"));
      await npm(source, "pack");
      return join(source, `${manifest.name}-${manifest.version}.tgz`);
    },

    async gitUrl() {
      const source = await copyOfSource();
      const git = (...args: string[]) => run(source, ["git", "-c", "user.name=test", "-c", "user.email=", ...args]);
      await git("init", "--quiet");
      await git("add", ".");
      await git("commit", "--quiet", "--message", "The working tree");
      return `git+file://${source}`;
    },

    /** No lockfile applies here, so --engine-strict fails if a dependency has left this Node behind. */
    async inProject(spec: string) {
      const project = mkdtempSync(join(scratch, "project-"));
      writeFileSync(join(project, "package.json"), JSON.stringify({ private: true, type: "module" }));
      await npm(project, "install", "--engine-strict", spec);
      return project;
    },

    async globally(spec: string) {
      const prefix = mkdtempSync(join(scratch, "global-"));
      await npm(prefix, "install", "--global", "--engine-strict", "--prefix", prefix, spec);
      return join(prefix, "bin/teardown");
    },
  };
}
