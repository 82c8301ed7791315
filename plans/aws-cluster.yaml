# A cluster found by its tag, in two regions. What is tagged `shared`, or not tagged and not inside it, stays.
# So do its claims' disks and its backups: the plan lists them, and `include: [data]` would delete them.
targets:
  - aws@eu-west-1
  - aws@eu-central-1
tags:
  kubernetes.io/cluster/blue: owned
