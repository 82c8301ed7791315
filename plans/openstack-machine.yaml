# One server, with its ports, trunk, data volumes, their snapshots and its floating IPs.
# Without `include`, the volumes and addresses are released and kept.
targets:
  - openstack:server/worker-3
include: [volumes, snapshots, addresses]
