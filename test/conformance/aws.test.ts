import { describe, expect, test } from "vitest";
import { cases } from "./aws/cases.ts";
import { sandboxAccount } from "./aws/sandbox.ts";

describe("the sandbox does what AWS documents", () => {
  for (const { name, run, aws } of cases) {
    test(name, async () => expect(await run(sandboxAccount().account)).toEqual(aws));
  }
});
