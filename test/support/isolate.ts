// Runs before every suite, so that no test can find the credentials of whoever runs it.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

const AMBIENT = /^(AWS_|OS_|KUBE|JUJU_|XDG_|TEARDOWN_(CONFIG|STATE_DIR)$|(HTTPS?|ALL|NO)_PROXY$)/i;
for (const name of Object.keys(process.env)) if (AMBIENT.test(name)) delete process.env[name];

const home = mkdtempSync(join(tmpdir(), "teardown-home-"));
process.env.TEARDOWN_REAL_HOME ??= process.env.HOME;
Object.assign(process.env, {
  HOME: home,
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_ACCESS_KEY_ID: "testing",
  AWS_SECRET_ACCESS_KEY: "testing",
  // Nothing listens here: a test that forgets its endpoint fails instead of reaching AWS.
  AWS_ENDPOINT_URL: "http://127.0.0.1:1",
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
});
afterAll(() => rmSync(home, { recursive: true, force: true }));
