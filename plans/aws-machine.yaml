# One instance with its interfaces, data volumes and elastic IPs. Each volume is copied first.
targets:
  - aws:instance/worker-3
include: [volumes, addresses]
snapshotFirst: true
