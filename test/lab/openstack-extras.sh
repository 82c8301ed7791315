#!/usr/bin/env bash
# Adds a real Swift, Manila, Designate and Heat (Zed) to a running openstack.sh,
# whose database, broker, catalog and settings they use.
#
#   openstack-extras.sh install          fetch the Python packages with apt; they have no daemons
#   openstack-extras.sh up [PART...]     start them, and add each to the catalog once it answers
#   openstack-extras.sh down [PART...]   remove them from the catalog, stop them, discard their data
#   openstack-extras.sh status           exit 0 only if every part is serving
#
# The parts are swift, manila, designate, heat, totp and forwarding. The cloud's
# own Keystone has no TOTP and its Neutron no port forwarding, so each of the last
# two parts is a second API on the same database, with that turned on. They are
# not in the catalog: `status` prints their addresses.
#
# They listen on 127.0.0.1, 11 to 19 ports above Keystone. `openstack.sh down` does
# not stop them. Delete every share network before `down`, or its ports stay in Neutron.
#
# The APIs, policies and managers are the real ones. Swift keeps objects in memory,
# and any member may use it. Manila's driver does no work: the default share type
# `lab` needs no share network, and `lab-served` makes a share server, with real
# ports. Designate has no name server, and takes each change as having reached one.
set -euo pipefail

# shellcheck source=test/lab/openstack-addon.sh
source "$(dirname "${BASH_SOURCE[0]}")/openstack-addon.sh"

readonly OWN=$DIR/extras
readonly PARTS=(swift manila designate heat totp forwarding)
# Swift's three storage servers take the ports after its proxy's.
declare -rA PORT_OF=(
  [swift]=$((PORT + 11)) [manila]=$((PORT + 15)) [designate]=$((PORT + 16)) [heat]=$((PORT + 17))
  [totp]=$((PORT + 18)) [forwarding]=$((PORT + 19))
)
declare -rA TYPE_OF=([swift]=object-store [manila]=sharev2 [designate]=dns [heat]=orchestration)
declare -rA PATH_OF=([swift]='/v1/AUTH_%(project_id)s' [manila]=/v2 [heat]='/v1/%(project_id)s')
declare -rA HELPERS_OF=(
  [manila]='manila-scheduler manila-share' [designate]='designate-central designate-worker' [heat]=heat-engine
)

url_of() { echo "http://127.0.0.1:${PORT_OF[$1]}"; }

# This name puts the pid file and the log in $OWN, which outlives the cloud's own folder.
program() { echo "../extras/$1"; }

# start NAME MODULE ARGUMENT...
start() { launch "$(program "$1")" "PYTHONPATH=$LIB:$OWN/lib" /usr/bin/python3 -m lab_run "${@:2}"; }

# migrate SERVICE MODULE ARGUMENT...
migrate() {
  create_database "$1"
  manage "$2" "$1" "${@:3}" >"$LOGS/migrate-$1.log" 2>&1 || give_up "migrate-$1"
}

catalog() {
  if [[ -v TYPE_OF[$2] ]]; then catalog_entry "$1" "$2" "${TYPE_OF[$2]}" "$(url_of "$2")${PATH_OF[$2]:-}"; fi
}

readonly AUTHTOKEN='[filter:authtoken]
paste.filter_factory = keystonemiddleware.auth_token:filter_factory'

start_swift() {
  local name
  mkdir -p "$OWN/swift/disks/lab"
  cat >"$OWN/swift/proxy.conf" <<INI
[DEFAULT]
swift_dir = $OWN/swift
[pipeline:main]
pipeline = catch_errors gatekeeper listing_formats bulk authtoken keystoneauth copy slo dlo versioned_writes symlink proxy
[app:proxy]
use = egg:swift#proxy
account_autocreate = true
$(for name in catch_errors gatekeeper listing_formats bulk copy slo dlo symlink; do
    printf '[filter:%s]\nuse = egg:swift#%s\n' "$name" "$name"
  done)
[filter:versioned_writes]
use = egg:swift#versioned_writes
allow_versioned_writes = true
allow_object_versioning = true
[filter:keystoneauth]
use = egg:swift#keystoneauth
operator_roles = member, admin
$AUTHTOKEN
www_authenticate_uri = $AUTH_URL
delay_auth_decision = true
$(service_account unnamed | tail -n +2)
INI
  cat >"$OWN/lib/lab_swift.py" <<'PYTHON'
"""lab_swift FOLDER PORT: the proxy and the three storage servers in one process."""
import logging
import sys

import eventlet
from swift.common import utils

utils.eventlet_monkey_patch()
utils.HASH_PATH_SUFFIX = b"lab"
utils.ThreadSafeSysLogHandler = lambda **_: logging.StreamHandler()


def main():
    from swift.account.server import AccountController
    from swift.common import wsgi
    from swift.common.ring import RingBuilder
    from swift.container.server import ContainerController
    from swift.obj.mem_server import ObjectController

    folder, first = sys.argv[1], int(sys.argv[2])
    settings = {"devices": f"{folder}/disks", "mount_check": "false", "swift_dir": folder, "fallocate_reserve": "0"}
    servers = {"account": AccountController, "container": ContainerController, "object": ObjectController}

    def serve(app, port):
        socket = eventlet.listen(("127.0.0.1", port))
        return eventlet.spawn(eventlet.wsgi.server, socket, app, protocol=wsgi.SwiftHttpProtocol, log_output=False)

    for port, (name, server) in enumerate(servers.items(), first + 1):
        ring = RingBuilder(2, 1, 0)
        ring.add_dev({"region": 1, "zone": 1, "ip": "127.0.0.1", "port": port, "device": "lab", "weight": 1})
        ring.rebalance()
        ring.get_ring().save(f"{folder}/{name}.ring.gz")
        serve(server(settings), port)
    serve(wsgi.loadapp(f"{folder}/proxy.conf"), first).wait()
PYTHON
  start swift lab_swift "$OWN/swift" "${PORT_OF[swift]}"
}

start_manila() {
  local backend
  configure manila neutron <<INI
[DEFAULT]
osapi_share_listen = 127.0.0.1
osapi_share_listen_port = ${PORT_OF[manila]}
osapi_share_workers = 1
osapi_max_limit = $PAGE_SIZE
api_paste_config = $OWN/manila.ini
enabled_share_backends = plain,served
default_share_type = lab
service_down_time = 600
[coordination]
backend_url = file://$RUN/manila
[neutron]
url = http://127.0.0.1:$NEUTRON_PORT
$(for backend in plain:false served:true; do
    cat <<BACKEND
[${backend%:*}]
share_backend_name = ${backend%:*}
share_driver = lab_manila.Driver
driver_handles_share_servers = ${backend#*:}
dummy_driver_default_driver_method_delay = 0
dummy_driver_driver_methods_delays = delete_share:1
BACKEND
  done)
INI
  cat >"$OWN/manila.ini" <<INI
[composite:osapi_share]
use = call:manila.api:root_app_factory
/: versions
/v2: api
[app:versions]
paste.app_factory = manila.api.versions:VersionsRouter.factory
[pipeline:api]
pipeline = faults authtoken context router
[filter:faults]
paste.filter_factory = manila.api.middleware.fault:FaultWrapper.factory
$AUTHTOKEN
[filter:context]
paste.filter_factory = manila.api.middleware.auth:ManilaKeystoneContext.factory
[app:router]
paste.app_factory = manila.api.v2.router:APIRouter.factory
INI
  cat >"$OWN/lib/lab_manila.py" <<'PYTHON'
from manila.tests.share.drivers.dummy import DummyDriver


class Driver(DummyDriver):
    """Its share servers need no network of the administrator's."""

    def get_admin_network_allocations_number(self):
        return 0

    def _setup_server(self, network_info, metadata=None):
        return dict.fromkeys(["primary_public_ip", "secondary_public_ip", "service_ip"], "192.0.2.1")
PYTHON
  migrate manila manila.cmd.manage db sync
  start manila-scheduler manila.cmd.scheduler --config-file "$ETC/manila.conf"
  start manila-share manila.cmd.share --config-file "$ETC/manila.conf"
  start manila manila.cmd.api --config-file "$ETC/manila.conf"
}

has_share_pools() {
  as_admin "$(url_of manila)" <<'PYTHON'
pools = call("GET", f"{args[0]}/v2/scheduler-stats/pools")["pools"]
sys.exit({pool["backend"] for pool in pools} != {"plain", "served"})
PYTHON
}

seed_manila() {
  await "$(program manila-share)" awk '/Finished initialization/ { n++ } END { exit n < 2 }' "$OWN/manila-share.log"
  await "$(program manila)" has_share_pools
  as_admin "$(url_of manila)" <<'PYTHON'
for name, is_served in {"lab": False, "lab-served": True}.items():
    specs = {"driver_handles_share_servers": str(is_served), "snapshot_support": "True"}
    call("POST", f"{args[0]}/v2/types", {"share_type": {"name": name, "extra_specs": specs}})
PYTHON
}

start_designate() {
  configure designate <<INI
[storage:sqlalchemy]
connection = $SQL_URL/designate
[service:api]
listen = 127.0.0.1:${PORT_OF[designate]}
api_paste_config = $OWN/designate.ini
enable_host_header = true
[service:worker]
poll_delay = 1
INI
  cat >"$OWN/designate.ini" <<INI
[composite:osapi_dns]
use = egg:Paste#urlmap
/: versions
/v2: api
[app:versions]
paste.app_factory = designate.api.versions:factory
[pipeline:api]
pipeline = request_id faults validation authtoken context paths router
[filter:request_id]
paste.filter_factory = oslo_middleware:RequestId.factory
[filter:faults]
paste.filter_factory = designate.api.middleware:FaultWrapperMiddleware.factory
[filter:validation]
paste.filter_factory = designate.api.middleware:APIv2ValidationErrorMiddleware.factory
$AUTHTOKEN
[filter:context]
paste.filter_factory = designate.api.middleware:KeystoneContextMiddleware.factory
[filter:paths]
paste.filter_factory = designate.api.middleware:NormalizeURIMiddleware.factory
[app:router]
paste.app_factory = designate.api.v2:factory
INI
  cat >"$OWN/lib/lab_designate.py" <<'PYTHON'
"""The worker, which here sends nothing to a name server."""
from designate.cmd.worker import main
from designate.worker.tasks import zone

zone.SendNotify.__call__ = lambda self: True
zone.PollForZone._get_serial = lambda self: self.zone.serial
PYTHON
  migrate designate designate.cmd.manage database sync
  start designate-central designate.cmd.central --config-file "$ETC/designate.conf"
  start designate designate.cmd.api --config-file "$ETC/designate.conf"
}

seed_designate() {
  cat >"$OWN/pools.yaml" <<'YAML'
- name: default
  ns_records: [{ hostname: ns.lab.test., priority: 1 }]
  nameservers: [{ host: 127.0.0.1, port: 53 }]
  targets: [{ type: fake, masters: [{ host: 127.0.0.1, port: 53 }], options: {} }]
YAML
  await "$(program designate-central)" grep -q 'Starting central service' "$OWN/designate-central.log"
  manage designate.cmd.manage designate pool update --file "$OWN/pools.yaml" >"$LOGS/pools.log" 2>&1 || give_up pools
  start designate-worker lab_designate --config-file "$ETC/designate.conf"
  await "$(program designate-worker)" grep -q 'Starting worker service' "$OWN/designate-worker.log"
}

start_heat() {
  configure heat <<INI
[DEFAULT]
num_engine_workers = 1
auth_encryption_key = $(printf '%032d' 0)
region_name_for_services = RegionOne
[heat_api]
bind_host = 127.0.0.1
bind_port = ${PORT_OF[heat]}
workers = 1
[paste_deploy]
api_paste_config = $OWN/heat.ini
[clients_keystone]
auth_uri = $AUTH_URL
$(service_account trustee | grep -v ^project_)
INI
  cat >"$OWN/heat.ini" <<INI
[pipeline:heat-api]
pipeline = request_id faults versions authurl authtoken context router
[filter:request_id]
paste.filter_factory = oslo_middleware:RequestId.factory
[filter:faults]
paste.filter_factory = heat.common.wsgi:filter_factory
heat.filter_factory = heat.api.openstack:faultwrap_filter
[filter:versions]
paste.filter_factory = heat.common.wsgi:filter_factory
heat.filter_factory = heat.api.openstack:version_negotiation_filter
[filter:authurl]
paste.filter_factory = heat.common.auth_url:filter_factory
$AUTHTOKEN
[filter:context]
paste.filter_factory = heat.common.context:ContextMiddleware_filter_factory
[app:router]
paste.app_factory = heat.common.wsgi:app_factory
heat.app_factory = heat.api.openstack.v1:API
INI
  migrate heat heat.cmd.manage db_sync
  start heat-engine heat.cmd.engine --config-file "$ETC/heat.conf"
  start heat heat.cmd.api --config-file "$ETC/heat.conf"
}

seed_heat() { await "$(program heat-engine)" grep -q 'Starting engine_worker' "$OWN/heat-engine.log"; }

start_totp() {
  # A token records its methods by their places in this list, so the others keep theirs.
  printf '[auth]\nmethods = totp,password,token,oauth1,mapped,application_credential\n' >"$OWN/totp.conf"
  # Decrypting a credential changes the copy in the lab's cache, so a second login would fail.
  printf '[credential]\ncaching = false\n' >>"$OWN/totp.conf"
  start totp keystone.server.wsgi:initialize_public_application "${PORT_OF[totp]}" \
    --config-file "$ETC/keystone.conf" --config-file "$OWN/totp.conf"
}

start_forwarding() {
  printf '[DEFAULT]\nbind_port = %s\nservice_plugins = router,trunk,port_forwarding\n' "${PORT_OF[forwarding]}" >"$OWN/forwarding.conf"
  start forwarding neutron.cmd.eventlet.server --config-file "$ETC/neutron.conf" --config-file "$OWN/forwarding.conf"
}

stop_part() {
  local name
  if pid_of keystone >/dev/null; then catalog remove "$1"; fi
  for name in "$1" ${HELPERS_OF[$1]:-}; do stop_programs "$(program "$name")"; done
  rm -rf "${OWN:?}/$1" "$OWN/$1.ready"
  drop_database "$1"
}

is_up() {
  local name
  [[ -f $OWN/$1.ready ]] || return 1
  for name in "$1" ${HELPERS_OF[$1]:-}; do pid_of "$(program "$name")" >/dev/null || return 1; done
  catalog has "$1" 2>/dev/null
}

start_part() (
  is_up "$1" && return
  stop_part "$1"
  if listening "${PORT_OF[$1]}"; then die "port ${PORT_OF[$1]} is taken; set TEARDOWN_OPENSTACK_PORT"; fi
  # shellcheck disable=SC2064
  trap "stop_part $1" EXIT
  "start_$1"
  await "$(program "$1")" listening "${PORT_OF[$1]}"
  if declare -F "seed_$1" >/dev/null; then "seed_$1"; fi
  catalog add "$1"
  touch "$OWN/$1.ready"
  trap - EXIT
)

extras_install() { install_libraries python3-swift python3-manila python3-designate python3-heat; }

extras_up() {
  local part job jobs=() failed=
  cmd_status >/dev/null || die "start the cloud first, with openstack.sh up"
  extras_install
  umask 077
  mkdir -p "$OWN/lib"
  for part; do
    start_part "$part" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || failed=yes; done
  extras_status "$@"
  [[ -z $failed ]]
}

extras_down() {
  local part
  for part; do stop_part "$part"; done
  echo "openstack-extras: $* down"
}

extras_status() {
  local part down=
  for part; do
    if is_up "$part"; then echo "$part: up at $(url_of "$part")"; else down+=" $part"; fi
  done
  [[ -z $down ]] || die "down:$down"
}

command=${1:-}
parts=("${@:2}")
for part in "${parts[@]}"; do [[ -v PORT_OF[$part] ]] || command=; done
((${#parts[@]})) || parts=("${PARTS[@]}")
case $command in
  install | up | down | status) "extras_$command" "${parts[@]}" ;;
  *)
    echo "usage: ${0##*/} install | up | down | status, then any of: ${PARTS[*]}" >&2
    exit 2
    ;;
esac
