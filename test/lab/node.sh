#!/usr/bin/env bash
# Real nodes for the cluster of kubernetes.sh. Each is a QEMU guest under software
# emulation that runs a real kubelet, containerd and runc. Needs Debian 12 on x86-64
# with fresh package lists, mke2fs, flock and openssl.
# Packages are unpacked into the state directory, never installed on the host.
#
#   node.sh install               unpack QEMU and build the guests' image
#   node.sh up [NAME...]          boot nodes (worker-a and worker-b) and wait until they
#                                 are Ready; also start kube-scheduler
#   node.sh exec NAME COMMAND     run a shell command in the guest
#   node.sh stop NAME PROGRAM     kill kubelet, containerd or csi; pods keep running
#   node.sh start NAME PROGRAM    start it again
#   node.sh power-off NAME        kill the guest; exit 0 only once it is gone
#   node.sh disk                  print each node's last write: NODE COUNT
#   node.sh down                  stop everything, and discard its data and its Nodes;
#                                 logs are kept
#   node.sh status                exit 0 only if there are nodes and all are powered on
#   node.sh env                   export the disk's path and a program for
#                                 --fence-command: eval "$(node.sh env)"
#
# A guest reaches the API server and nothing else, and is blank at every boot. Pods
# need hostNetwork and the image lab.invalid/busybox:1. Nothing reaches the kubelet,
# so `kubectl logs` and `kubectl exec` do not work.
#
# All guests share one raw disk. The CSI node plugin disk.lab.invalid shows it in any
# of its volumes as the device `disk`. In a privileged pod, `count DEVICE` writes a
# counter there until it is killed. There is no attacher: a test writes
# VolumeAttachment status itself, and a guest can write whether attached or not.
#
# Settings:
#   TEARDOWN_LAB_DIR          parent directory (/tmp/teardown-lab)
#   TEARDOWN_NODE_DIR         state directory (<parent>/node)
#   TEARDOWN_KUBERNETES_DIR   that of kubernetes.sh (<parent>/kubernetes)
#   TEARDOWN_NODE_MEMORY      each guest's memory in MiB (768)
set -euo pipefail

# shellcheck source=test/lab/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

readonly LAB=${TEARDOWN_LAB_DIR:-/tmp/teardown-lab}
readonly DIR=${TEARDOWN_NODE_DIR:-$LAB/node}
readonly CLUSTER=${TEARDOWN_KUBERNETES_DIR:-$LAB/kubernetes}
readonly MEMORY=${TEARDOWN_NODE_MEMORY:-768}
readonly GUEST_PACKAGES=(containerd runc busybox-static mount nodejs)
readonly BOOT_MODULES=(virtio_pci virtio_blk virtio_net virtio_console virtio_rng ext4 overlay)

readonly TOOLS=$DIR/tools RUN=$DIR/run LOGS=$DIR/logs
readonly QEMU=$TOOLS/qemu/usr/bin/qemu-system-x86_64 BUSYBOX=$TOOLS/busybox
readonly CLUSTER_BIN=$CLUSTER/tools/bin PKI=$CLUSTER/run/pki CONFIG=$CLUSTER/run/admin.kubeconfig
readonly DISK=$RUN/disk.img GUEST_API=10.0.2.100:443

kubectl() {
  "$CLUSTER_BIN/kubectl" --kubeconfig "$CONFIG" --cache-dir "$RUN/cache" --request-timeout 10s "$@"
}

# pid_of DIRECTORY BINARY
pid_of() { running_pid "$1/pid" "$2"; }

# end DIRECTORY BINARY: returns once no thread of the process can still write.
end() {
  local pid
  pid=$(pid_of "$@") || return 0
  kill -KILL "$pid" 2>/dev/null || true
  while grep -Eqs '^State:\s+[^ZX[:space:]]' "/proc/$pid"/task/*/status; do sleep 0.02; done
}

powered_on() { pid_of "$RUN/nodes/$1" "$QEMU" >/dev/null; }

require_name() {
  [[ ${1:-} =~ ^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$ ]] || die "not a node name: '${1:-}'"
}

require_node() {
  require_name "${1:-}"
  [[ -d $RUN/nodes/$1 ]] || die "there is no node $1"
}

require_cluster() {
  kubectl get --raw /readyz >/dev/null 2>&1 || die "no cluster; run kubernetes.sh up"
}

# unpack DIRECTORY APT_ARGUMENTS...: unpacks what apt would install.
unpack() {
  local target=$1 debs=$TOOLS/debs deb
  shift
  mkdir -p "$target" "$debs/partial"
  apt-get install -qq --download-only --reinstall --no-install-recommends \
    -o Debug::NoLocking=1 -o Dir::Cache::archives="$debs" "$@" >&2
  for deb in "$debs"/*.deb; do dpkg -x "$deb" "$target"; done
  rm -rf "$debs"
}

# Adds busybox's programs to a root, except those that it has already.
link_busybox() {
  local name
  mkdir -p "$1"/{bin,dev,etc,proc,run,sys,tmp}
  cp "$BUSYBOX" "$1/bin/busybox"
  for name in $("$BUSYBOX" --list); do
    [[ -e $1/bin/$name || -L $1/bin/$name ]] || ln -s busybox "$1/bin/$name"
  done
}

# script FILE: writes a program from standard input.
script() {
  mkdir -p "${1%/*}"
  cat >"$1"
  chmod +x "$1"
}

archive() { (cd "$1" && find . | "$BUSYBOX" cpio -o -H newc -R 0:0 2>/dev/null); }

# One image serves as both the sandbox and the workload.
build_container_image() {
  local work=$TOOLS/work/image
  link_busybox "$work/root"
  script "$work/root/bin/count" <<'SH'
#!/bin/sh
# Each node has its own sector, so that two writers can be told apart.
sector=$(sed 's/.*lab.sector=\([0-9]*\).*/\1/' /proc/cmdline) node=$(hostname) count=0
while :; do
  count=$((count + 1))
  echo "$node $count" | dd of="$1" bs=512 seek="$sector" conv=sync,notrunc oflag=direct status=none
  sleep 0.2
done
SH
  tar -C "$work/root" --owner 0 --group 0 -cf "$work/layer.tar" .
  cat >"$work/config.json" <<JSON
{ "architecture": "amd64", "os": "linux",
  "config": { "Env": ["PATH=/bin"], "Cmd": ["sleep", "2147483647"] },
  "rootfs": { "type": "layers", "diff_ids": ["sha256:$(sha256sum <"$work/layer.tar" | cut -c-64)"] } }
JSON
  echo '[{ "Config": "config.json", "RepoTags": ["lab.invalid/busybox:1"], "Layers": ["layer.tar"] }]' \
    >"$work/manifest.json"
  tar -C "$work" -cf "$1" manifest.json config.json layer.tar
}

write_guest_settings() {
  mkdir -p "$1"/etc/{containerd,cni/net.d,kubernetes/manifests}
  echo 'root:x:0:0:root:/root:/bin/sh' >"$1/etc/passwd"
  echo '127.0.0.1 localhost' >"$1/etc/hosts"
  : >"$1/etc/resolv.conf"
  # A node is not Ready without some network configuration. Host-network pods never use it.
  echo '{ "cniVersion": "0.3.1", "name": "none", "type": "loopback" }' >"$1/etc/cni/net.d/none.conf"
  cat >"$1/etc/containerd/config.toml" <<'TOML'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.invalid/busybox:1"
disable_apparmor = true
TOML
  cat >"$1/etc/kubernetes/kubelet.yaml" <<'YAML'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
staticPodPath: /etc/kubernetes/manifests
enableServer: false
makeIPTablesUtilChains: false
YAML
}

write_guest_programs() {
  script "$1/lab/init" <<'SH'
#!/bin/sh
export PATH=/lab:/usr/sbin:/usr/bin:/sbin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs tmpfs /run
mkdir -p /dev/pts /dev/shm /var/log
mount -t devpts devpts /dev/pts
mount --make-rshared /
hostname -F /etc/hostname
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
start containerd
until [ -S /run/containerd/containerd.sock ]; do sleep 0.5; done
until ctr -n k8s.io images import /lab/busybox.tar; do sleep 1; done
start kubelet
start csi
# One request a line, "ID COMMAND", and one answer, "ID STATUS OUTPUT". Texts are in base64.
exec 3<>"$(ls /dev/vport*)"
while :; do
  read -r id command <&3 || { sleep 1; continue; }
  sh -c "$(echo "$command" | base64 -d)" >/run/output 2>&1 </dev/null 3>&-
  echo "$id $? $(base64 -w0 /run/output)" >&3
  rm /run/output
done
SH
  script "$1/lab/start" <<'SH'
#!/bin/sh
name=$1
[ -e "/run/$name.pid" ] && exit
case $name in
  containerd) set -- containerd ;;
  csi) set -- node /lab/csi.js ;;
  kubelet) set -- kubelet --config /etc/kubernetes/kubelet.yaml --kubeconfig /etc/kubernetes/kubeconfig \
    --node-ip 10.0.2.15 -v 2 ;;
  *) echo "no such program: $name" && exit 2 ;;
esac
setsid "$@" >>"/var/log/$name.log" 2>&1 </dev/null &
echo $! >"/run/$name.pid"
SH
  script "$1/lab/stop" <<'SH'
#!/bin/sh
pid=$(cat "/run/$1.pid") && rm "/run/$1.pid" && kill -KILL "$pid"
SH
  cat >"$1/lab/csi.js" <<'JS'
// The least that a kubelet accepts as a CSI node plugin: gRPC by hand, with short strings only.
const { execFileSync } = require("node:child_process");
const { mkdirSync, rmSync } = require("node:fs");
const text = (field, value) => [(field << 3) | 2, value.length, ...Buffer.from(value)];
function textAt(message, wanted) {
  let at = 5;
  const number = () => (message[at] < 128 ? message[at++] : message[at++] - 128 + 128 * number());
  while (at < message.length) {
    const [tag, size] = [number(), number()];
    if (tag >> 3 === wanted) return message.toString("utf8", at, at + size);
    if ((tag & 7) === 2) at += size;
  }
}
const shell = (command, path) => void execFileSync("sh", ["-c", command, "sh", path]);
const methods = {
  GetInfo: () => [...text(1, "CSIPlugin"), ...text(2, "disk.lab.invalid"), ...text(4, "1.0.0")],
  NodeGetInfo: () => text(1, require("node:os").hostname()),
  NodePublishVolume: (request) =>
    shell('[ -b "$1/disk" ] || { mkdir -p "$1" && mount -t tmpfs disk "$1" && cp -a /dev/vdb "$1/disk"; }', textAt(request, 4)),
  NodeUnpublishVolume: (request) => shell('[ ! -d "$1" ] || { umount "$1"; rmdir "$1"; }', textAt(request, 2)),
};
const socket = "/var/lib/kubelet/plugins_registry/disk.sock";
mkdirSync("/var/lib/kubelet/plugins_registry", { recursive: true });
rmSync(socket, { force: true });
require("node:http2")
  .createServer((request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", () => {
      const method = request.url.split("/").pop();
      console.log(new Date().toISOString(), method);
      const body = methods[method]?.(Buffer.concat(chunks)) ?? [];
      response.setHeader("content-type", "application/grpc");
      response.addTrailers({ "grpc-status": "0" });
      response.end(Buffer.from([0, 0, 0, 0, body.length, ...body]));
    });
  })
  .listen(socket);
JS
}

# The kubelet cannot run from an initramfs, so this one only loads drivers and mounts the real root.
build_initramfs() {
  local kernel=$1 work=$TOOLS/work/initramfs version module file
  version=$(ls "$kernel/lib/modules")
  "$BUSYBOX" depmod -b "$kernel" "$version"
  link_busybox "$work"
  for module in "${BOOT_MODULES[@]}"; do
    for file in $(grep -E "^[^:]*/${module//_/[-_]}\.ko:" "$kernel/lib/modules/$version/modules.dep" | tr -d :); do
      install -D "$kernel/lib/modules/$version/$file" "$work/lib/modules/$version/$file"
    done
  done
  "$BUSYBOX" depmod -b "$work" "$version"
  script "$work/init" <<SH
#!/bin/sh
mount -t devtmpfs dev /dev
modprobe -qa ${BOOT_MODULES[*]}
until [ -b /dev/vda ]; do sleep 0.1; done
mkdir /new
mount -t ext4 /dev/vda /new
cp -r /node/* /new
mount --move /dev /new/dev
exec switch_root /new /lab/init
SH
  archive "$work" >"$TOOLS/initramfs"
}

cmd_install() {
  [[ -f $TOOLS/.complete ]] && return
  [[ -x $CLUSTER_BIN/kubelet ]] || die "no kubelet; run kubernetes.sh install"
  rm -rf "$TOOLS"
  local root=$TOOLS/work/root kernel=$TOOLS/work/kernel
  unpack "$TOOLS/qemu" qemu-system-x86 qemu-system-common qemu-system-data seabios
  # With an empty status file, apt brings every dependency.
  unpack "$root" -o Dir::State::status=/dev/null -o Dir::Cache::pkgcache= "${GUEST_PACKAGES[@]}"
  mkdir -p "$kernel"
  (cd "$kernel" && apt-get download -qq "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ { print $2; exit }')")
  dpkg -x "$kernel"/*.deb "$kernel"
  cp "$kernel"/boot/vmlinuz-* "$TOOLS/vmlinuz"
  cp "$root/bin/busybox" "$BUSYBOX"

  link_busybox "$root"
  cp "$CLUSTER_BIN/kubelet" "$root/usr/bin"
  write_guest_settings "$root"
  write_guest_programs "$root"
  build_container_image "$root/lab/busybox.tar"
  build_initramfs "$kernel"
  PATH=$PATH:/usr/sbin mke2fs -q -t ext4 -d "$root" "$TOOLS/root.img" 2G >&2
  rm -rf "$TOOLS/work"
  touch "$TOOLS/.complete"
}

# write_identity NAME DIRECTORY: what makes a guest this node.
write_identity() {
  local etc=$2/node/etc
  mkdir -p "$etc/kubernetes"
  echo "$1" >"$etc/hostname"
  cp "$PKI/ca.crt" "$etc/kubernetes"
  openssl ecparam -name prime256v1 -genkey -noout -out "$etc/kubernetes/node.key"
  openssl req -new -key "$etc/kubernetes/node.key" -subj "/O=system:nodes/CN=system:node:$1" |
    openssl x509 -req -days 30 -CA "$PKI/ca.crt" -CAkey "$PKI/ca.key" \
      -extfile <(echo extendedKeyUsage=clientAuth) -out "$etc/kubernetes/node.crt"
  cat >"$etc/kubernetes/kubeconfig" <<YAML
apiVersion: v1
kind: Config
current-context: lab
contexts: [{ name: lab, context: { cluster: lab, user: node } }]
clusters:
  - name: lab
    cluster: { server: "https://$GUEST_API", tls-server-name: localhost, certificate-authority: ca.crt }
users: [{ name: node, user: { client-certificate: node.crt, client-key: node.key } }]
YAML
}

# The lab's API server has no Node authorizer, so kubelets get their role through RBAC.
prepare_cluster() {
  kubectl apply -f - >/dev/null <<'YAML'
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: teardown-lab-nodes }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node" }
subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:nodes" }]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: { name: disk.lab.invalid }
spec: { attachRequired: true }
YAML
}

# A Node left by an earlier boot can still look Ready, so the boot id must match too.
node_ready() {
  local boot
  boot=$(kubectl get node "$1" -o jsonpath='{.status.conditions[?(@.type=="Ready")].status} {.status.nodeInfo.bootID}')
  [[ $boot == True* && $boot == "True $(cmd_exec "$1" cat /proc/sys/kernel/random/boot_id)" ]] &&
    [[ $(kubectl get csinode "$1" -o jsonpath='{.spec.drivers[*].name}') ]]
}

power_on() {
  local name=$1 home=$RUN/nodes/$1 server
  mkdir -p "$home"
  server=$(kubectl config view -o jsonpath='{.clusters[0].cluster.server}')
  write_identity "$name" "$home/identity" 2>"$LOGS/openssl.log"
  { cat "$TOOLS/initramfs" && archive "$home/identity"; } >"$home/initramfs"
  [[ -f $home/sector ]] || find "$RUN/nodes" -mindepth 1 -maxdepth 1 | wc -l >"$home/sector"
  [[ -f $DISK ]] || truncate -s 1M "$DISK"
  rm -f "$home"/shell.{in,out}
  mkfifo "$home"/shell.{in,out}

  # A guestfwd to an address carries one connection only; one to a command starts it for each.
  LD_LIBRARY_PATH=$TOOLS/qemu/usr/lib/x86_64-linux-gnu:$TOOLS/qemu/lib/x86_64-linux-gnu \
    QEMU_MODULE_DIR=$TOOLS/qemu/usr/lib/x86_64-linux-gnu/qemu TMPDIR=$home \
    setsid "$QEMU" -name "$name" -accel tcg,tb-size=256 -m "$MEMORY" -nodefaults -display none -no-reboot \
    -L "$TOOLS/qemu/usr/share/qemu" -L "$TOOLS/qemu/usr/share/seabios" \
    -kernel "$TOOLS/vmlinuz" -initrd "$home/initramfs" -serial "file:$LOGS/$name.console.log" \
    -append "console=ttyS0 quiet panic=-1 mitigations=off apparmor=0 lab.sector=$(<"$home/sector")" \
    -drive "file=$TOOLS/root.img,format=raw,if=virtio,snapshot=on" \
    -drive "file=$DISK,format=raw,if=virtio,file.locking=off" \
    -netdev "user,id=net,restrict=on,ipv6=off,guestfwd=tcp:$GUEST_API-cmd:$BUSYBOX nc 127.0.0.1 ${server##*:}" \
    -device virtio-net-pci,netdev=net,romfile= -device virtio-rng-pci \
    -chardev "pipe,id=shell,path=$home/shell" -device virtio-serial-pci -device virtserialport,chardev=shell \
    >"$LOGS/$name.qemu.log" 2>&1 </dev/null &
  echo $! >"$home/pid"
}

await_ready() {
  local name=$1 pid deadline=$((SECONDS + 300))
  pid=$(<"$RUN/nodes/$1/pid")
  until node_ready "$name" >/dev/null 2>&1; do
    if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > deadline)); then
      tail -n 5 "$LOGS/$name".*.log >&2
      cmd_power-off "$name" >/dev/null
      die "$name did not become Ready; see $LOGS"
    fi
    sleep 2
  done
  echo "node: $name is Ready"
}

start_scheduler() {
  pid_of "$RUN/scheduler" "$CLUSTER_BIN/kube-scheduler" >/dev/null && return
  mkdir -p "$RUN/scheduler"
  setsid "$CLUSTER_BIN/kube-scheduler" --kubeconfig "$CONFIG" --secure-port 0 --leader-elect=false \
    >"$LOGS/kube-scheduler.log" 2>&1 </dev/null &
  echo $! >"$RUN/scheduler/pid"
}

cmd_up() {
  local name
  (($#)) || set -- worker-a worker-b
  for name; do require_name "$name"; done
  cmd_install
  umask 077
  require_cluster
  mkdir -p "$LOGS"
  prepare_cluster
  start_scheduler
  for name; do powered_on "$name" || power_on "$name"; done
  for name; do await_ready "$name"; done
}

cmd_exec() {
  require_node "${1:-}"
  powered_on "$1" || die "$1 is powered off"
  local home=$RUN/nodes/$1 request=$BASHPID.$RANDOM id status output
  shift
  {
    flock 3
    echo "$request $(printf %s "$*" | base64 -w0)" >&3
    while read -r -t 120 id status output <&4; do
      [[ $id == "$request" ]] || continue
      base64 -d <<<"$output"
      return "$status"
    done
  } 3<>"$home/shell.in" 4<>"$home/shell.out"
  die "the guest did not answer"
}

cmd_start() { cmd_exec "${1:-}" start "${2:?which program?}"; }
cmd_stop() { cmd_exec "${1:-}" stop "${2:?which program?}"; }

cmd_power-off() {
  require_node "${1:-}"
  end "$RUN/nodes/$1" "$QEMU"
  echo "node: $1 is powered off"
}

cmd_disk() {
  [[ -f $DISK ]] || die "there is no disk until a node is up"
  tr -d '\0' <"$DISK"
}

cmd_down() {
  local home
  for home in "$RUN"/nodes/*; do
    [[ -d $home ]] || continue
    end "$home" "$QEMU"
    # The cluster may have been stopped first.
    kubectl delete node "${home##*/}" --wait=false >/dev/null 2>&1 || true
  done
  end "$RUN/scheduler" "$CLUSTER_BIN/kube-scheduler"
  rm -rf "$RUN"
  echo "node: down"
}

cmd_status() {
  local home status=0
  for home in "$RUN"/nodes/*; do
    if [[ ! -d $home ]]; then
      echo "node: down"
      return 1
    elif powered_on "${home##*/}"; then
      echo "node: ${home##*/} is powered on"
    else
      echo "node: ${home##*/} is powered off"
      status=1
    fi
  done
  return "$status"
}

# --fence-command takes a program and no arguments, so this writes one.
cmd_env() {
  printf '#!/usr/bin/env bash\nTEARDOWN_NODE_DIR=%q exec %q power-off "$1"\n' "$DIR" "$(realpath "$0")" |
    script "$DIR/fence"
  printf 'export TEARDOWN_NODE_FENCE=%q\n' "$DIR/fence"
  printf 'export TEARDOWN_NODE_DISK=%q\n' "$DISK"
}

case ${1:-} in
  install | up | exec | stop | start | power-off | disk | down | status | env) "cmd_$1" "${@:2}" ;;
  *)
    echo "usage: ${0##*/} install | up [NAME...] | exec NAME COMMAND | stop NAME PROGRAM | start NAME PROGRAM |" \
      "power-off NAME | disk | down | status | env" >&2
    exit 2
    ;;
esac
