#!/usr/bin/env python3
"""Measures openstacksdk's project_cleanup on the OpenStack lab and prints JSON.

    micromamba create -y -p ./openstacksdk -c conda-forge openstacksdk
    test/lab/openstack.sh up
    bench/peers/openstack-seed.py seed 5
    ./openstacksdk/bin/python bench/peers/openstack-baseline.py [--cloud lab] [--passes 1]

Each pass reports wall time, HTTP calls (logging in and version discovery
included), refused calls, what it raised and what is left in the project.
Passes stop early once the project is empty or a pass removes nothing.
"""
import argparse
import collections
import json
import logging
import pathlib
import re
import runpy
import time
from urllib.parse import urlsplit

import openstack.version

lab = runpy.run_path(str(pathlib.Path(__file__).with_name("openstack-seed.py")))
IDENTIFIER = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")


def remaining(cloud):
    """Waits out accepted deletions, so that they do not count as leftovers."""
    connection = lab["connect"](cloud)
    for _ in range(60):
        left = lab["count"](connection)
        if not any(item.get("status") == "deleting" for items in left["resources"].values() for item in items):
            break
        time.sleep(1)
    return {"total": left["total"], "counts": left["counts"]}


def measure(cloud):
    calls = []

    def record(reply, **_):
        path = IDENTIFIER.sub("{id}", urlsplit(reply.url).path)
        calls.append((reply.request.method, path, reply.status_code))

    connection = lab["connect"](cloud)
    connection.session.session.hooks["response"].append(record)
    raised, started = None, time.monotonic()
    try:
        connection.project_cleanup(dry_run=False, wait_timeout=600)
    except Exception as error:
        raised = repr(error)
    return {
        "seconds": round(time.monotonic() - started, 1),
        "http_calls": len(calls),
        "by_method": collections.Counter(method for method, _, _ in calls),
        "refused": collections.Counter(
            f"{method} {path} {status}" for method, path, status in calls
            if status >= 400 and (method, status) != ("GET", 404)),
        "raised": raised,
        "left": remaining(cloud),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cloud", default="lab", choices=["lab", "lab-other"])
    parser.add_argument("--passes", type=int, default=1)
    arguments = parser.parse_args()
    logging.disable(logging.CRITICAL)

    before = left = remaining(arguments.cloud)
    passes = []
    while len(passes) < arguments.passes and left["total"]:
        passes.append(measure(arguments.cloud))
        if passes[-1]["left"] == left:
            break
        left = passes[-1]["left"]
    print(json.dumps({"openstacksdk": openstack.version.__version__, "before": before, "passes": passes}, indent=2))


if __name__ == "__main__":
    main()
