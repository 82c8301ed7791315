# A namespace, with its balancers and disks confirmed gone in the cloud. A volume whose policy is Retain stays.
# Add the nodes and `include: [machines]`, or the cloud and its tags, to take the whole cluster from the inside out.
targets:
  - kubernetes:namespace/shop
