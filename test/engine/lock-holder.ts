// Another process: takes a lock when told to, says how that went, and holds it until it is killed.
import { lockKeys } from "../../src/journal/file-lock.ts";

const [dir, runId, ...keys] = process.argv.slice(2) as [string, string, ...string[]];
process.on("message", () =>
  lockKeys(dir, keys, runId).then(
    () => process.send!("held"),
    (error) => process.send!(error.code),
  ),
);
process.send!("ready");
