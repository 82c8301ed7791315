# A cluster whose installer is lost, found by its tag or metadata in the login's own project.
# Untagged ports and subnets inside what matches go too. A network that another project shares is left alone.
targets:
  - openstack
tags:
  openshiftClusterID: blue-x7k2p
include: [volumes, snapshots, addresses]
