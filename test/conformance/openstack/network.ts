import { expect } from "vitest";
import { type Cases, NOBODY } from "./probe.ts";

export const network: Cases = {
  async "holds a router together while addresses and routes need it"(probe) {
    const { network, subnet } = await probe.network();
    const [outside] = await probe.get("neutron/networks?router:external=true&name=public");
    const gateway = { external_gateway_info: { network_id: outside.id } };
    const router = await probe.create("neutron/routers", { name: probe.name, ...gateway });
    const bySubnet = { body: { subnet_id: subnet.id } };
    const remove = `PUT ${router.path}/remove_router_interface`;
    const { port_id } = await probe.expect(`PUT ${router.path}/add_router_interface`, 200, bySubnet);
    probe.afterwards(() => probe.call(remove, bySubnet));
    const port = await probe.create("neutron/ports", { network_id: network.id });
    const ip = await probe.create("neutron/floatingips", { floating_network_id: outside.id, port_id: port.id });
    const routes = ["10.88.0.0/24", "10.89.0.0/24"].map((destination) => ({ destination, nexthop: "10.77.0.5" }));
    await probe.expect(`PUT ${router.path}`, 200, { body: { router: { routes } } });
    probe.afterwards(() => probe.call(`PUT ${router.path}`, { body: { router: { routes: [] } } }));

    expect.soft(ip).toMatchObject({ router_id: router.id, fixed_ip_address: port.fixed_ips[0].ip_address });
    expect.soft(await probe.ids(`neutron/ports?device_id=${router.id}`)).toEqual([port_id]);
    expect.soft(await probe.ids(`neutron/ports?device_id=${router.id}`, { as: "admin" })).toHaveLength(2);
    await probe.expect(`DELETE ${network.path}`, "409 NetworkInUse");
    await probe.expect(`DELETE ${subnet.path}`, "409 SubnetInUse");
    await probe.expect(`DELETE ${router.path}`, "409 RouterInUse");
    await probe.expect(`DELETE neutron/ports/${port_id}`, "409 ServicePortInUse");
    await probe.expect(remove, "409 RouterInterfaceInUseByFloatingIP", bySubnet);
    const noGateway = { body: { router: { external_gateway_info: {} } } };
    await probe.expect(`PUT ${router.path}`, "409 RouterExternalGatewayInUseByFloatingIp", noGateway);

    await probe.expect(`DELETE ${port.path}`, 204);
    expect.soft(await probe.get(ip.path)).toMatchObject({ port_id: null, router_id: null, fixed_ip_address: null });
    await probe.expect(remove, "409 RouterInterfaceInUseByRoute", bySubnet);
    const drop = (route: unknown) =>
      probe.expect(`PUT ${router.path}/remove_extraroutes`, 200, { body: { router: { routes: [route] } } });
    expect.soft((await drop(routes[0])).router.routes).toEqual([routes[1]]);
    await drop(routes[0]);
    await drop(routes[1]);
    await probe.expect(remove, 200, { body: { port_id } });
    await probe.expect(remove, "404 RouterInterfaceNotFoundForSubnet", bySubnet);
    await probe.expect(remove, "404 RouterInterfaceNotFound", { body: { port_id } });
    await probe.expect(`DELETE ${router.path}`, 204);
    await probe.expect(`DELETE ${network.path}`, 204);
    await probe.expect(`GET ${subnet.path}`, "404 SubnetNotFound");
  },

  async "deletes a group that a rule names, and the rule with it"(probe) {
    const first = await probe.create("neutron/security-groups", { name: probe.name });
    const second = await probe.create("neutron/security-groups", { name: probe.name });
    const ends = { security_group_id: first.id, remote_group_id: second.id };
    const rule = await probe.create("neutron/security-group-rules", { ...ends, direction: "ingress" });
    const network = await probe.create("neutron/networks", { name: probe.name });
    const port = await probe.create("neutron/ports", { network_id: network.id, security_groups: [first.id] });

    expect.soft((await probe.get(first.path)).security_group_rules).toHaveLength(3);
    expect.soft(await probe.ids(`neutron/security-group-rules?remote_group_id=${second.id}`)).toEqual([rule.id]);
    expect.soft(await probe.ids(`neutron/ports?security_groups=${first.id}`)).toEqual([port.id]);
    await probe.expect(`DELETE ${first.path}`, "409 SecurityGroupInUse");
    await probe.expect(`DELETE ${second.path}`, 204);
    await probe.expect(`GET ${rule.path}`, "404 SecurityGroupRuleNotFound");
  },

  async "filters, pages, tags and guards Neutron's lists"(probe) {
    const { network, subnet } = await probe.network();
    const made = [];
    for (let count = 0; count < 3; count++) made.push(await probe.create("neutron/ports", { network_id: network.id }));
    const [a, b, c] = made.sort((left, right) => (left.id < right.id ? -1 : 1));
    const all = [a.id, b.id, c.id];
    const onIt = `neutron/ports?network_id=${network.id}`;

    expect.soft(await probe.ids(`${onIt}&device_id=`)).toEqual(all);
    expect.soft(await probe.ids(`neutron/ports?id=${a.id}&id=${c.id}&id=${NOBODY}`)).toEqual([a.id, c.id]);
    expect.soft(await probe.ids(`neutron/ports?fixed_ips=subnet_id%3D${subnet.id}`)).toEqual(all);
    expect.soft(await probe.get(`neutron/ports?id=${a.id}&fields=id`)).toEqual([{ id: a.id }]);
    expect.soft(await probe.ids(onIt, { as: "other" })).toEqual([]);
    expect.soft(await probe.ids(onIt, { as: "admin" })).toEqual(all);
    await probe.expect(`GET ${a.path}`, "404 PortNotFound", { as: "other" });
    await probe.expect("GET neutron/ports?nonsense=1", "400 HTTPBadRequest");
    await probe.expect("GET neutron/floatingips?name=x", "400 HTTPBadRequest");
    await probe.expect("GET neutron/security-group-rules?name=x", "400 HTTPBadRequest");
    expect.soft((await probe.call(`GET neutron/ports?${`id=${NOBODY}&`.repeat(220)}`)).status).toBe(414);

    await probe.expect(`PUT ${a.path}/tags/${probe.name}%3Dblue`, 201);
    await probe.expect(`PUT ${b.path}/tags`, 200, { body: { tags: [`${probe.name}=red`, "a/b"] } });
    expect.soft(await probe.ids(`neutron/ports?tags=${probe.name}%3Dblue`)).toEqual([a.id]);
    expect.soft(await probe.ids(`neutron/ports?tags=${probe.name}%3Dblue,a/b`)).toEqual([]);
    expect
      .soft(await probe.ids(`neutron/ports?tags-any=${probe.name}%3Dblue,${probe.name}%3Dred`))
      .toEqual([a.id, b.id]);
    await probe.expect(`PUT ${c.path}/tags/a%2Fb`, "404 HTTPNotFound");
    const ifUnchanged = { headers: { "if-match": `revision_number=${a.revision_number}` } };
    await probe.expect(`DELETE ${a.path}`, "412 RevisionNumberConstraintFailed", ifUnchanged);

    const page = await probe.expect(`GET ${onIt}&limit=2`, 200);
    expect.soft(page.ports.map((port: any) => port.id)).toEqual([a.id, b.id]);
    expect.soft(page.ports_links.map((link: any) => link.rel)).toEqual(["next", "previous"]);
    expect.soft(page.ports_links[0].href).toContain(`marker=${b.id}`);
    expect.soft(await probe.ids(`${onIt}&limit=2&marker=${b.id}`)).toEqual([c.id]);
    await probe.expect(`DELETE ${b.path}`, 204);
    await probe.expect(`GET ${onIt}&limit=2&marker=${b.id}`, "404 PortNotFound");
  },
};
