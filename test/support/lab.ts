import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { ROOT } from "./cli.ts";

/** The variables that point a client at a running lab. Fails, saying how to start it, when it is down. */
export function labEnv(lab: "openstack" | "kubernetes" | "moto" | "tools", ...args: string[]): Record<string, string> {
  const script = join(ROOT, `test/lab/${lab}.sh`);
  try {
    execFileSync(script, ["status"], { stdio: "ignore" });
  } catch {
    throw new Error(`the ${lab} lab is not running; start it with test/lab/${lab}.sh up`);
  }
  const printed = execFileSync("bash", ["-c", 'eval "$("$0" env "$@")"; env -0', script, ...args], {
    encoding: "utf8",
  });
  const pairs = printed
    .split("\0")
    .map((line) => [line.slice(0, line.indexOf("=")), line.slice(line.indexOf("=") + 1)]);
  const prefix = { openstack: /^OS_/, kubernetes: /^(KUBE|PATH$)/, moto: /^AWS_/, tools: /^(HELM|ACTIONLINT)$/ }[lab];
  return Object.fromEntries(pairs.filter(([name]) => prefix.test(name!)));
}

/** The folder of outside samples (published schemas, CRDs, Terraform states), or undefined with a notice. */
export function samplesDir(suite: string): string | undefined {
  const dir = process.env.TEARDOWN_SAMPLES;
  if (!dir) console.warn(`${suite}: skipped, because TEARDOWN_SAMPLES does not name the samples folder`);
  return dir || undefined;
}
