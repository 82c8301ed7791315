import { defineConfig } from "vitest/config";

const setupFiles = ["test/support/isolate.ts"];
// The sandbox makes much short-lived garbage, and Node 20's default space for that is small.
const execArgv = ["--max-semi-space-size=64"];

export default defineConfig({
  test: {
    maxWorkers: "100%",
    projects: [
      {
        test: {
          name: "fast",
          include: ["test/**/*.test.ts"],
          exclude: ["test/**/*.{lab,slow}.test.ts"],
          setupFiles,
          execArgv,
          // Loading a cloud SDK again for each file would take longer than the tests do.
          isolate: false,
          testTimeout: 60_000,
        },
      },
      // Suites that need more than Node (Chromium, npm), or more than a few seconds.
      {
        test: {
          name: "slow",
          include: ["test/**/*.slow.test.ts"],
          setupFiles,
          execArgv,
          isolate: false,
          testTimeout: 1_200_000,
          hookTimeout: 1_200_000,
        },
      },
      {
        test: {
          name: "lab",
          include: ["test/**/*.lab.test.ts"],
          setupFiles,
          fileParallelism: false,
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
