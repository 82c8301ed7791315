import { OFFERER } from "./support.ts";
import { trailCases } from "./trail-cases.ts";

trailCases(
  [OFFERER, "juju@maas:offer/admin/default.etcd", "juju@maas:application/admin/default/etcd"],
  ["juju@edge:application/admin/k8s-worker/kubernetes-worker"],
);
