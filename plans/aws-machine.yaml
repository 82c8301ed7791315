# One instance with its interfaces. The disks that go with it are copied first. Other disks and its elastic IPs stay.
targets:
  - aws:instance/worker-3
snapshotFirst: true
