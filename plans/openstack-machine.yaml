# One server, with its ports, its trunk and the volumes that are set to be deleted with it.
# Its other volumes and its floating IPs are released and kept. The plan lists them: add any that should go as targets.
targets:
  - openstack:server/worker-3
