import { defineConfig } from "vitest/config";

const setupFiles = ["test/support/isolate.ts"];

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
          testTimeout: 600_000,
          hookTimeout: 600_000,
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
