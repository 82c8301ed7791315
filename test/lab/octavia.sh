#!/usr/bin/env bash
# Adds a real Octavia (Zed: the API and a worker, with the amphora provider) to
# a running openstack.sh, whose database, broker, catalog and settings it uses.
#
#   octavia.sh install   fetch the Python package with apt; it has no daemons
#   octavia.sh up        start it, and add it to the catalog once it answers
#   octavia.sh down      remove it from the catalog, stop it, discard its data
#   octavia.sh status    exit 0 only if it is serving and in the catalog
#
# It listens on 127.0.0.1, ten ports above Keystone. `openstack.sh down` does
# not stop it. Delete every balancer before `down`, or its ports stay in Neutron.
#
# The API, flows and network driver are the real ones, so ports and security
# groups come and go in Neutron. The compute, amphora, image and volume drivers
# do no work, and pool members must be on the balancer's own subnet. Any member
# of a project may use it, where Octavia's default asks for a role of its own.
set -euo pipefail

# shellcheck source=test/lab/openstack-addon.sh
source "$(dirname "${BASH_SOURCE[0]}")/openstack-addon.sh"

readonly OWN=$DIR/octavia OCTAVIA_PORT=$((PORT + 10))
readonly OCTAVIA_URL=http://127.0.0.1:$OCTAVIA_PORT
# These names put the pid files and logs in $OWN, which outlives the cloud's own folder.
readonly API=../octavia/api WORKER=../octavia/worker
readonly PYTHON=("PYTHONPATH=$LIB:$OWN/lib" /usr/bin/python3)

write_octavia() {
  mkdir -p "$OWN/lib/lab_octavia-0.dist-info"
  configure octavia service_auth <<INI
[oslo_messaging]
topic = octavia_prov
[api_settings]
enabled_provider_drivers = amphora:Amphora
pagination_max_limit = $PAGE_SIZE
[controller_worker]
network_driver = allowed_address_pairs_driver
compute_driver = lab
amphora_driver = amphora_noop_driver
image_driver = image_noop_driver
volume_driver = volume_noop_driver
amp_active_wait_sec = 1
client_ca = $OWN/ca.pem
[certificates]
cert_manager = local_cert_manager
ca_certificate = $OWN/ca.pem
ca_private_key = $OWN/ca.key
INI
  cat >"$ETC/octavia-policy.yaml" <<'YAML'
context_is_admin: role:admin
load-balancer:read: is_admin:True or project_id:%(project_id)s
load-balancer:write: is_admin:True or project_id:%(project_id)s
YAML
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -keyout "$OWN/ca.key" -out "$OWN/ca.pem" 2>/dev/null

  printf 'Metadata-Version: 2.1\nName: lab_octavia\nVersion: 0\n' >"$OWN/lib/lab_octavia-0.dist-info/METADATA"
  printf '[octavia.compute.drivers]\nlab = lab_octavia:Compute\n' >"$OWN/lib/lab_octavia-0.dist-info/entry_points.txt"
  cat >"$OWN/lib/lab_octavia.py" <<'PYTHON'
from types import SimpleNamespace

from octavia.common.clients import NeutronAuth
from octavia.compute.drivers.noop_driver.driver import NoopComputeDriver


def set_device(port_id, device, owner):
    change = {"port": {"device_id": device, "device_owner": owner}}
    return NeutronAuth.get_neutron_client(None).update_port(port_id, change)["port"]


class Compute(NoopComputeDriver):
    """Claims and releases ports as Nova would, which the real network driver depends on."""

    def attach_network_or_port(self, compute_id, network_id=None, ip_address=None, port_id=None):
        port = set_device(port_id, compute_id, "compute:nova")
        return SimpleNamespace(net_id=port["network_id"], port_id=port_id, fixed_ips=port["fixed_ips"])

    def detach_port(self, compute_id, port_id):
        set_device(port_id, "", "")
PYTHON
}

catalog() { catalog_entry "$1" octavia load-balancer "$OCTAVIA_URL"; }

stop_octavia() {
  if pid_of keystone >/dev/null; then catalog remove; fi
  stop_programs "$API" "$WORKER"
  drop_database octavia
}

octavia_install() { install_libraries python3-octavia openssl; }

octavia_up() {
  octavia_status 2>/dev/null | grep ': up' && return
  cmd_status >/dev/null || die "start the cloud first, with openstack.sh up"
  octavia_install
  umask 077
  stop_octavia
  if listening "$OCTAVIA_PORT"; then die "port $OCTAVIA_PORT is taken; set TEARDOWN_OPENSTACK_PORT"; fi
  trap stop_octavia EXIT
  write_octavia
  create_database octavia
  manage octavia.db.migration.cli octavia upgrade head >"$LOGS/migrate-octavia.log" 2>&1 || give_up migrate-octavia

  launch "$API" "${PYTHON[@]}" -m lab_run octavia.api.app:setup_app "$OCTAVIA_PORT" --config-file "$ETC/octavia.conf"
  launch "$WORKER" "${PYTHON[@]}" -m lab_run octavia.cmd.octavia_worker --config-file "$ETC/octavia.conf"
  await "$API" serving "$OCTAVIA_PORT"
  await "$WORKER" grep -q 'Starting V2 consumer' "$OWN/worker.log"
  catalog add
  octavia_status
  trap - EXIT
}

octavia_down() {
  stop_octavia
  echo "octavia: down"
}

octavia_status() {
  if pid_of "$API" >/dev/null && pid_of "$WORKER" >/dev/null && serving "$OCTAVIA_PORT" && catalog has; then
    echo "octavia: up at $OCTAVIA_URL"
  else
    echo "octavia: down"
    return 1
  fi
}

case ${1:-} in
  install | up | down | status) "octavia_$1" ;;
  *)
    echo "usage: ${0##*/} install | up | down | status" >&2
    exit 2
    ;;
esac
