import { InputError, type Plan } from "../../index.ts";
import { isRecord } from "../../model/json.ts";
import { parsePlan } from "../../model/plan-schema.ts";
import { command } from "../../model/text.ts";
import type { TextFile } from "./files.ts";
import { readJson } from "./json.ts";
import { checked } from "./source.ts";

export function parsePlanFile(file: TextFile): Plan {
  const notAPlan = (what: string, flag: string): InputError =>
    new InputError(
      "not-a-plan",
      `${file.name} looks like ${what}, not a saved plan. To make a plan from it, run: ${command("teardown", "plan", flag, file.name)}`,
    );
  if (/^targets:/m.test(file.text)) throw notAPlan("a spec", "-f");
  const source = readJson(file);
  if (isRecord(source.value)) {
    if ("targets" in source.value) throw notAPlan("a spec", "-f");
    if ("terraform_version" in source.value) throw notAPlan("a Terraform state", "--from-terraform");
  }
  return checked(source, parsePlan);
}
