# A VPC and all that runs in it. Disks that outlive their instances, and elastic IPs, are released and stay.
targets:
  - aws:vpc/staging
cascade: true
maxDeletions: 200
