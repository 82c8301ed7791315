import { type Address, applyCommand, command } from "../../../src/model/index.ts";
import { ENV_SCOPE } from "./config.ts";
import { splitRegion } from "./scope.ts";

/** The words of an `openstack` command for this scope. Only `fixed` is split at its spaces. */
export function openstackWords(scope: string, fixed: string, ...values: readonly string[]): string[] {
  const { entry, region } = splitRegion(scope);
  const where = [
    ...(entry === ENV_SCOPE ? [] : ["--os-cloud", entry]),
    ...(region ? ["--os-region-name", region] : []),
  ];
  return ["openstack", ...where, ...fixed.split(" "), ...values];
}

export function openstackCommand(scope: string, fixed: string, ...values: readonly string[]): string {
  return command(...openstackWords(scope, fixed, ...values));
}

export function forceCommand(address: Address): string {
  return applyCommand(address, "--force");
}
