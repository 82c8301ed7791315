# A cluster whose installer is lost, found by its tag or metadata in the login's own project.
# Untagged ports and subnets inside what matches go too. Floating IPs and volumes that were only attached are released
# and kept, as are the disks of its claims and their snapshots. A network that another project shares is left alone.
targets:
  - openstack
tags:
  openshiftClusterID: blue-x7k2p
