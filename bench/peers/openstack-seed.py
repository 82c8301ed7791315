#!/usr/bin/python3
"""Fills a project of the OpenStack lab with machines, or lists what is left in it.

    openstack-seed.py seed N [--cloud lab] [--prefix demo] [--no-trunks]
    openstack-seed.py count  [--cloud lab]

Both print JSON. Start the lab first (test/lab/openstack.sh up); it installs
the openstacksdk that this script needs.

The machines share two networks with a subnet each, a router with a gateway and
two security groups. Each is a server with two pre-created ports and an attached
data volume. Counting from 0, these have more:

    0, 2, 4...   a floating IP on the primary port
    0, 3, 6...   a trunk on the primary port, with one subport
    0, 4, 8...   a snapshot of the data volume
    4, 9, 14...  a root volume, deleted with the server
"""
import argparse
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import openstack

WAIT_SECONDS = 600


def connect(cloud):
    """Reads only the lab's own clouds.yaml, so no real cloud can be reached."""
    parent = os.environ.get("TEARDOWN_LAB_DIR", "/tmp/teardown-lab")
    path = os.path.join(os.environ.get("TEARDOWN_OPENSTACK_DIR", f"{parent}/openstack"), "clouds.yaml")
    if not os.path.exists(path):
        sys.exit(f"{path} is missing; run test/lab/openstack.sh up")
    config = openstack.config.OpenStackConfig(config_files=[path], secure_files=[os.devnull], load_envvars=False)
    region = config.get_one(cloud)
    if urlsplit(region.config["auth"]["auth_url"]).hostname != "127.0.0.1":
        sys.exit(f"cloud {cloud} is not on 127.0.0.1")
    connection = openstack.connection.Connection(config=region)
    connection.session.session.trust_env = False
    return connection


def send(service, method, path, body=None, **options):
    reply = service.request(path, method, json=body, **options)
    if not reply.ok:
        raise RuntimeError(f"{method} {path}: {reply.status_code} {reply.text}")
    return reply.json()


def create(service, kind, **fields):
    return send(service, "POST", f"/{kind.replace('_', '-')}s", {kind: fields})[kind]["id"]


def wait_for(service, kind, identifier, wanted):
    deadline = time.monotonic() + WAIT_SECONDS
    while (status := send(service, "GET", f"/{kind}s/{identifier}")[kind]["status"]) != wanted:
        if status.lower().startswith("error") or time.monotonic() > deadline:
            raise RuntimeError(f"{kind} {identifier} is {status}, not {wanted}")
        time.sleep(1.5)


def wait_for_server(nova, identifier):
    """Polls the brief list, because showing a server costs Neutron two calls."""
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        if any(server["id"] == identifier for server in listing(nova, "/servers?status=ACTIVE&status=ERROR", "servers")):
            break
        time.sleep(3)
    wait_for(nova, "server", identifier, "ACTIVE")


def seed(connection, size, prefix, trunks):
    nova, neutron, cinder = connection.compute, connection.network, connection.block_storage
    image = send(connection.image, "GET", "/images?name=lab")["images"][0]["id"]
    public = send(neutron, "GET", "/networks?name=public&router:external=true")["networks"][0]["id"]

    networks = [create(neutron, "network", name=f"{prefix}-{name}") for name in ("main", "storage")]
    subnets = [
        create(neutron, "subnet", name=f"{prefix}-{n}", network_id=network, ip_version=4, cidr=f"10.{n}.0.0/16")
        for n, network in enumerate(networks)
    ]
    router = create(neutron, "router", name=prefix, external_gateway_info={"network_id": public})
    send(neutron, "PUT", f"/routers/{router}/add_router_interface", {"subnet_id": subnets[0]})
    groups = [create(neutron, "security_group", name=f"{prefix}-{name}") for name in ("main", "storage")]
    for group, other in zip(groups, reversed(groups)):
        create(neutron, "security_group_rule", security_group_id=group, direction="ingress", remote_group_id=other)

    def build(index):
        name = f"{prefix}-{index}"

        def port(n, suffix):
            return create(neutron, "port", name=f"{name}-{suffix}", network_id=networks[n], security_groups=[groups[n]])

        machine = {"name": name, "ports": [port(0, "primary"), port(1, "storage")]}
        primary = machine["ports"][0]
        volume = machine["volume"] = create(cinder, "volume", name=f"{name}-data", size=1)
        if index % 2 == 0:
            machine["floating_ip"] = create(neutron, "floatingip", floating_network_id=public, port_id=primary)
        if trunks and index % 3 == 0:
            machine["subport"] = port(1, "subport")
            subport = {"port_id": machine["subport"], "segmentation_type": "vlan", "segmentation_id": 100}
            machine["trunk"] = create(neutron, "trunk", name=name, port_id=primary, sub_ports=[subport])
        wait_for(cinder, "volume", volume, "available")
        if index % 4 == 0:
            machine["snapshot"] = create(cinder, "snapshot", name=name, volume_id=volume)
            wait_for(cinder, "snapshot", machine["snapshot"], "available")

        root = {"uuid": image, "source_type": "image", "destination_type": "local"}
        if index % 5 == 4:
            machine["root_volume"] = create(cinder, "volume", name=f"{name}-root", size=1, imageRef=image)
            wait_for(cinder, "volume", machine["root_volume"], "available")
            root = {"uuid": machine["root_volume"], "source_type": "volume", "destination_type": "volume"}
        disks = [
            {**root, "boot_index": 0, "delete_on_termination": True},
            {"uuid": volume, "source_type": "volume", "destination_type": "volume", "boot_index": -1},
        ]
        machine["server"] = create(
            nova, "server", name=name, flavorRef="lab", imageRef="" if "root_volume" in machine else image,
            networks=[{"port": identifier} for identifier in machine["ports"]], block_device_mapping_v2=disks)
        wait_for_server(nova, machine["server"])
        return machine

    with ThreadPoolExecutor(8) as pool:
        machines = list(pool.map(build, range(size)))
    return {
        "project": connection.current_project_id, "networks": networks, "subnets": subnets,
        "router": router, "security_groups": groups, "machines": machines,
    }


def attachments(cinder):
    """Cinder gives no next link for this list, even when it cuts it short."""
    path = "/attachments"
    while page := send(cinder, "GET", path, microversion="3.27")["attachments"]:
        yield from page
        path = f"/attachments?marker={page[-1]['id']}"


def listing(service, path, key):
    while path:
        page = send(service, "GET", path)
        yield from page[key]
        links = [link["href"] for link in page.get(f"{key}_links", []) if link["rel"] == "next"]
        path = links[0] if links else page.get("next", "").removeprefix("/v2")


def count(connection):
    """Leaves out the default security group, which Neutron recreates on demand."""
    project = connection.current_project_id
    found = {
        "servers": listing(connection.compute, "/servers/detail", "servers"),
        "server_groups": listing(connection.compute, "/os-server-groups", "server_groups"),
        "volumes": listing(connection.block_storage, "/volumes/detail", "volumes"),
        "snapshots": listing(connection.block_storage, "/snapshots/detail", "snapshots"),
        "attachments": attachments(connection.block_storage),
        "images": listing(connection.image, f"/images?owner={project}", "images"),
    }
    for key in ("floatingips", "trunks", "ports", "routers", "subnets", "networks", "security_groups"):
        found[key] = listing(connection.network, f"/{key.replace('_', '-')}?project_id={project}", key)
    resources = {
        key: [
            {field: item[field] for field in ("id", "name", "status") if item.get(field)}
            for item in items if (key, item.get("name")) != ("security_groups", "default")
        ]
        for key, items in found.items()
    }
    counts = {key: len(items) for key, items in resources.items() if items}
    return {"total": sum(counts.values()), "counts": counts, "resources": {key: resources[key] for key in counts}}


def count_when_settled(connection):
    """Waits out accepted deletions, so that they do not count as leftovers."""
    for _ in range(60):
        found = count(connection)
        if not any(item.get("status") == "deleting" for items in found["resources"].values() for item in items):
            break
        time.sleep(1)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    verbs = parser.add_subparsers(dest="verb", required=True)
    seeding, counting = verbs.add_parser("seed"), verbs.add_parser("count")
    seeding.add_argument("machines", type=int)
    seeding.add_argument("--prefix", default="demo")
    seeding.add_argument("--no-trunks", dest="trunks", action="store_false")
    for verb in (seeding, counting):
        verb.add_argument("--cloud", default="lab", choices=["lab", "lab-other"])
    arguments = parser.parse_args()
    connection = connect(arguments.cloud)
    if arguments.verb == "seed":
        result = seed(connection, arguments.machines, arguments.prefix, arguments.trunks)
    else:
        result = count_when_settled(connection)
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
