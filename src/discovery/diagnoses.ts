import type { Clouds } from "../access/clouds.ts";
import type { View } from "../access/view.ts";
import type { Address } from "../model/address.ts";
import type { Seen } from "../model/seen.ts";
import type { Diagnosis } from "../model/selector.ts";

/** What is wrong with each of these, by address. */
export async function diagnoseAll(clouds: Clouds, all: readonly Seen[], view: View): Promise<Map<Address, Diagnosis>> {
  const found = await clouds.byKind(all, async ({ cloud, kind }, group): Promise<[Address, Diagnosis][]> => {
    const [resources, context] = [group.map(({ resource }) => resource), cloud.context(view)];
    const diagnoses = (await kind.diagnose?.(resources, context)) ?? [];
    return [...diagnoses, ...(kind.cures?.(resources, context) ?? [])].map((diagnosis) => [
      cloud.address(kind.name, diagnosis.about),
      diagnosis,
    ]);
  });
  return new Map(found.flat());
}
