# Everything in a project except one server and what that server needs. The Keystone project stays.
targets:
  - openstack:project/sandbox
keep:
  - openstack:server/control-1
maxDeletions: 500
