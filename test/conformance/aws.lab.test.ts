import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { labEnv } from "../support/lab.ts";
import { Account } from "./aws/account.ts";
import { cases } from "./aws/cases.ts";

// Each departure is asserted too, so a newer moto that closes one fails here until the case says so.
describe("moto does what AWS documents, except where a case says otherwise", () => {
  let endpoint: string;
  beforeAll(() => {
    endpoint = labEnv("moto").AWS_ENDPOINT_URL!;
  });

  for (const { name, run, aws, motoLenient, motoDiffers } of cases) {
    const notes = `${motoLenient ? " [moto is lenient]" : ""}${motoDiffers ? " [moto differs]" : ""}`;
    test(`${name}${notes}`, async () => {
      const account = new Account({ endpoint }, async () => {});
      onTestFinished(() => account.cleanUp());
      expect(await run(account)).toEqual({ ...aws, ...motoLenient, ...motoDiffers });
    });
  }
});
