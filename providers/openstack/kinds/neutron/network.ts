import { neutronKind } from "../../declaring/neutron-kind.ts";
import { NETWORKS } from "../../services/neutron.ts";

export const network = neutronKind(NETWORKS, {
  name: "network",
  summary: "A Neutron network, with its subnets and unattached ports",
  isCommonGround: true,
  testedOn: "real",
  needsSecondLook: true,
  terraform: ["networking_network"],
});
