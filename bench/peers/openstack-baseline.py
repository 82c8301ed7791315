#!/usr/bin/env python3
"""Times one call of openstacksdk's project_cleanup on the OpenStack lab's cloud `lab`, and prints JSON.

    micromamba create -y -p ./openstacksdk -c conda-forge openstacksdk
    test/lab/openstack.sh up
    bench/peers/openstack-seed.py seed 5
    ./openstacksdk/bin/python bench/peers/openstack-baseline.py
    bench/peers/openstack-seed.py count

The calls include logging in and version discovery. The time leaves out Python's start-up.
"""
import json
import logging
import pathlib
import runpy
import time

import openstack.version

lab = runpy.run_path(str(pathlib.Path(__file__).with_name("openstack-seed.py")))


def main():
    logging.disable(logging.CRITICAL)
    replies = []
    connection = lab["connect"]("lab")
    connection.session.session.hooks["response"].append(lambda reply, **_: replies.append(reply))
    started = time.monotonic()
    connection.project_cleanup(dry_run=False, wait_timeout=600)
    elapsed = time.monotonic() - started
    writes = [reply for reply in replies if reply.request.method != "GET"]
    print(json.dumps({
        "openstacksdk": openstack.version.__version__,
        "ms": round(elapsed * 1000),
        "reads": len(replies) - len(writes),
        "writes": len(writes),
        "refused": sum(reply.status_code >= 400 and reply.status_code != 404 for reply in writes),
    }))


if __name__ == "__main__":
    main()
