# Frees pods from Multi-Attach errors. Volumes, claims and disks stay.
targets:
  - kubernetes:volumeattachment
stale: true
staleAfter: 10m
# If the attacher has not answered by then, detach the disk in EBS or Cinder, and only then remove its finalizer.
forceAfter: 2m
