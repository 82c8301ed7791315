import type { Address, Fact } from "../../../../src/model/index.ts";
import { addressesOf, links, wants } from "../../../kit/index.ts";
import { openstackCommand, openstackWords } from "../../api/cli.ts";
import type { OpenStackContext } from "../../api/client.ts";
import { nameOf, timeOf } from "../../api/records.ts";
import { firstPartOf, type LinkItem, linkKind } from "../../declaring/link-kind.ts";
import { whyForeign } from "../../declaring/record-kind.ts";
import { along, behindInterface, INSIDE, INTERFACES } from "../../network/port-paths.ts";
import { roleOf, subnetsOf } from "../../network/port-roles.ts";
import { cutsOff, workloadsOn } from "../../network/routing.ts";
import { PORTS, type Port, ROUTERS } from "../../services/neutron.ts";

function interfacesOf(ports: readonly Port[]): LinkItem<Port>[] {
  return ports.flatMap((port) =>
    roleOf(port) === "interface" ? { id: `${port.device_id}/${port.id}`, holder: port } : [],
  );
}

const REMOVE = "router remove port";

function factsOf(port: Port, self: Address, context: OpenStackContext): Fact[] {
  const router = context.address("router", port.device_id);
  const subnets = addressesOf(context, "subnet", subnetsOf(port));
  const facts = [
    ...links(self, router, "before", "a router cannot be deleted while it has an interface"),
    ...links(self, subnets, "before", "a subnet cannot be deleted while a router is attached"),
    ...wants(subnets, router, "the subnet is routed through this router"),
    ...wants(subnets, self, "the subnet reaches its router through this interface"),
  ];
  if (!whyForeign(port.project_id, context)) return facts;
  const reason = `the router belongs to project ${port.project_id}`;
  const remedy = `Ask that project's owner to run: ${openstackCommand(context.scope, REMOVE, port.device_id, port.id)}`;
  return [...facts, { type: "blocks", address: self, code: "foreign-router", reason, remedy }];
}

export const routerInterface = linkKind(PORTS, interfacesOf, {
  name: "router-interface",
  summary: "A router's interface on a subnet, as <router>/<port>",
  testedOn: "real",
  idParts: ["router id", "port id"],
  holderIdOf: (id) => id.slice(id.indexOf("/") + 1),
  terraform: ["networking_router_interface"],
  terraformId: (read) => ["router_id", "id"].map(read),
  createdAt: ({ holder }) => timeOf(holder.created_at),
  describe: ({ holder }, self, context) => ({
    name: holder.fixed_ips[0]?.ip_address,
    facts: factsOf(holder, self, context),
  }),
  foundFrom: along({ ...INSIDE, ...INTERFACES }, async (ports) =>
    ports.map((port) => ({ about: port.id, items: interfacesOf([port]) })),
  ),
  async inspect(interfaces, context) {
    const refs = interfaces.map(({ id }) => ({ id: firstPartOf(id) }));
    const [routers, portsOf] = await Promise.all([ROUTERS.byIds(context, refs), behindInterface(interfaces, context)]);
    return interfaces.map(({ kind, id, raw: { holder } }) => {
      const router = nameOf(routers.get(holder.device_id) ?? { id: holder.device_id });
      const facts = workloadsOn(portsOf(id), context).map((user) =>
        cutsOff(context.address(kind, id), [user], `${user} stays, and is cut off from the router ${router}.`, user),
      );
      return { about: id, facts };
    });
  },
  delete: {
    act: ({ raw: { holder } }, context) =>
      ROUTERS.change(context, "PUT", [holder.device_id, "remove_router_interface"], { body: { port_id: holder.id } }),
    native: ({ id }, scope) => openstackWords(scope, REMOVE, ...id.split("/")),
  },
});
