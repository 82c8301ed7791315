import type { Address, Fact, Finding, Resource } from "../../../src/model/index.ts";
import { indexBy } from "../../common/collections.ts";
import { type Ids, idsIn, partOf } from "../../kit/index.ts";
import type { AwsContext } from "../api/client.ts";
import { interfacesWhere } from "./interfaces.ts";

/** It goes after the last of its tenants, and stays with any that does. */
export function heldFor(tenants: readonly Address[], nic: Address): Fact[] {
  const reason = "AWS removes the interface some time after the last resource that uses it is deleted";
  return partOf(nic, tenants, {
    when: "after",
    implicit: tenants.length === 1,
    inseparable: true,
    volatile: true,
    reason,
  });
}

/** From functions or databases to the interfaces that their service holds for them. */
export async function interfacesOfTenants<Raw>(
  tenants: readonly Resource<Raw>[],
  subnetIdsOf: (tenant: Resource<Raw>) => Ids,
  context: AwsContext,
  more: (nic: Address, tenant: Resource<Raw>, context: AwsContext) => Fact[] = () => [],
): Promise<Finding[]> {
  const nics = await interfacesWhere(
    "subnet-id",
    tenants.flatMap((each) => idsIn(subnetIdsOf(each))),
    context,
  );
  const held = nics.flatMap(({ NetworkInterfaceId = "", holder }) =>
    holder.type === "tenants" ? { nic: context.address("network-interface", NetworkInterfaceId), ...holder } : [],
  );
  const heldBy = indexBy(held, ({ addresses }) => addresses);
  return tenants.map((tenant) => ({
    about: tenant.id,
    facts: heldBy(context.address(tenant.kind, tenant.id)).flatMap(({ nic, addresses }) => [
      ...heldFor(addresses, nic),
      ...more(nic, tenant, context),
    ]),
  }));
}
