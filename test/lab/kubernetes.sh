#!/usr/bin/env bash
# A real Kubernetes control plane on loopback: etcd, kube-apiserver and
# kube-controller-manager. Needs Linux, micromamba, openssl and curl.
#
#   kubernetes.sh install   fetch the programs from conda-forge
#   kubernetes.sh up        start an empty cluster (installs first if needed)
#   kubernetes.sh down      stop it and discard its data; logs are kept
#   kubernetes.sh status    exit 0 only if all three programs are serving
#   kubernetes.sh env       print exports: eval "$(kubernetes.sh env)"
#
# There is no kubelet, scheduler or CSI driver. A test creates Node objects,
# renews their Leases, sets spec.nodeName on pods and writes pod, node and
# VolumeAttachment status itself. The controllers that react are the real ones;
# docs/testing.md says what they need. node.sh adds real kubelets and a scheduler.
#
# Settings:
#   TEARDOWN_LAB_DIR                      parent directory (/tmp/teardown-lab)
#   TEARDOWN_KUBERNETES_DIR               state directory (<parent>/kubernetes)
#   TEARDOWN_KUBERNETES_PORT              API port (16443); etcd takes the next two
#   TEARDOWN_KUBERNETES_CONTROLLER_FLAGS  extra kube-controller-manager flags,
#                                         e.g. --node-monitor-grace-period=10s
#   TEARDOWN_KUBERNETES_API_FLAGS         extra kube-apiserver flags,
#                                         e.g. --etcd-compaction-interval=5s
set -euo pipefail

# shellcheck source=test/lab/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

readonly DIR=${TEARDOWN_KUBERNETES_DIR:-${TEARDOWN_LAB_DIR:-/tmp/teardown-lab}/kubernetes}
readonly PORT=${TEARDOWN_KUBERNETES_PORT:-16443}
readonly PACKAGES=(kubernetes-server=1.34 kubernetes-client=1.34 etcd=3.4)

readonly TOOLS=$DIR/tools RUN=$DIR/run LOGS=$DIR/logs
readonly BIN=$TOOLS/bin PKI=$RUN/pki CONFIG=$RUN/admin.kubeconfig
readonly API_URL=https://127.0.0.1:$PORT
readonly ETCD_URL=http://127.0.0.1:$((PORT + 1))
readonly ETCD_PEER_URL=http://127.0.0.1:$((PORT + 2))
readonly STOP_ORDER=(kube-controller-manager kube-apiserver etcd)

kubectl() {
  "$BIN/kubectl" --kubeconfig "$CONFIG" --cache-dir "$RUN/cache" --request-timeout 5s "$@"
}

pid_of() { running_pid "$RUN/$1.pid" "$BIN/$1"; }

# launch PROGRAM READY_CHECK FLAGS...
launch() {
  local name=$1 ready=$2 deadline=$((SECONDS + 120))
  shift 2
  setsid "$BIN/$name" "$@" >"$LOGS/$name.log" 2>&1 </dev/null &
  local pid=$!
  echo "$pid" >"$RUN/$name.pid"
  until "$ready" >/dev/null 2>&1; do
    if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > deadline)); then
      tail -n 5 "$LOGS/$name.log" >&2
      stop_all
      die "$name did not start; see $LOGS/$name.log"
    fi
    sleep 0.2
  done
}

stop_all() {
  local name pid deadline
  for name in "${STOP_ORDER[@]}"; do
    pid=$(pid_of "$name") || continue
    kill "$pid" 2>/dev/null || true
    deadline=$((SECONDS + 5))
    while pid_of "$name" >/dev/null; do
      # Open watches can hold the API server for a minute; its data is disposable.
      if ((SECONDS > deadline)); then kill -KILL "$pid" 2>/dev/null || true; fi
      sleep 0.1
    done
  done
  rm -rf "$RUN"
}

require_free_ports() {
  local port
  for port in "$PORT" $((PORT + 1)) $((PORT + 2)); do
    if grep -Eqs "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$port") [0-9A-F:]+ 0A " /proc/net/tcp{,6}; then
      die "port $port is taken; set TEARDOWN_KUBERNETES_PORT"
    fi
  done
}

new_key() {
  openssl ecparam -name prime256v1 -genkey -noout -out "$PKI/$1.key"
}

# issue_certificate NAME SUBJECT EXTENSIONS
issue_certificate() {
  new_key "$1"
  openssl req -new -key "$PKI/$1.key" -subj "$2" |
    openssl x509 -req -days 30 -CA "$PKI/ca.crt" -CAkey "$PKI/ca.key" -CAcreateserial \
      -extfile <(printf '%b\n' "$3") -out "$PKI/$1.crt"
}

write_credentials() {
  new_key ca
  new_key service-account
  openssl req -x509 -new -days 30 -key "$PKI/ca.key" -subj /CN=teardown-lab-ca \
    -addext keyUsage=critical,keyCertSign,cRLSign -out "$PKI/ca.crt"
  issue_certificate server /CN=kube-apiserver \
    'extendedKeyUsage=serverAuth\nsubjectAltName=IP:127.0.0.1,DNS:localhost'
  issue_certificate admin /O=system:masters/CN=teardown-lab-admin 'extendedKeyUsage=clientAuth'

  cat >"$CONFIG" <<YAML
apiVersion: v1
kind: Config
current-context: teardown-lab
contexts:
  - name: teardown-lab
    context: { cluster: teardown-lab, user: admin }
clusters:
  - name: teardown-lab
    cluster:
      server: $API_URL
      certificate-authority-data: $(base64 -w0 "$PKI/ca.crt")
users:
  - name: admin
    user:
      client-certificate-data: $(base64 -w0 "$PKI/admin.crt")
      client-key-data: $(base64 -w0 "$PKI/admin.key")
YAML
}

etcd_ready() { curl -fsS --noproxy '*' --max-time 2 "$ETCD_URL/health"; }
api_ready() { kubectl get --raw /readyz; }
# The controller manager creates this account; pods are refused until it exists.
controllers_ready() { kubectl get --raw /api/v1/namespaces/default/serviceaccounts/default; }

cmd_install() { install_from_conda "$TOOLS" "${PACKAGES[@]}"; }

cmd_up() {
  if cmd_status 2>/dev/null >&2; then
    cmd_status
    return
  fi
  cmd_install
  stop_all
  require_free_ports
  umask 077
  mkdir -p "$PKI" "$LOGS"
  write_credentials 2>"$LOGS/openssl.log"

  launch etcd etcd_ready \
    --name lab --data-dir "$RUN/etcd" \
    --listen-client-urls "$ETCD_URL" --advertise-client-urls "$ETCD_URL" \
    --listen-peer-urls "$ETCD_PEER_URL" --initial-advertise-peer-urls "$ETCD_PEER_URL" \
    --initial-cluster "lab=$ETCD_PEER_URL"

  local api_flags controller_flags
  read -ra api_flags <<<"${TEARDOWN_KUBERNETES_API_FLAGS:-}"
  read -ra controller_flags <<<"${TEARDOWN_KUBERNETES_CONTROLLER_FLAGS:-}"

  # The endpoint reconciler rejects a loopback address, so it is turned off.
  # The two gates need progress notifications, which etcd 3.4.16 lacks: with them
  # on, a watch that names no resourceVersion ends in a 504 after three seconds.
  launch kube-apiserver api_ready \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$PORT" \
    --endpoint-reconciler-type none \
    --feature-gates WatchList=false,SizeBasedListCostEstimate=false \
    --etcd-servers "$ETCD_URL" \
    --tls-cert-file "$PKI/server.crt" --tls-private-key-file "$PKI/server.key" \
    --client-ca-file "$PKI/ca.crt" --authorization-mode RBAC --allow-privileged \
    --service-account-issuer "$API_URL" \
    --service-account-key-file "$PKI/service-account.key" \
    --service-account-signing-key-file "$PKI/service-account.key" \
    --service-cluster-ip-range 10.96.0.0/16 \
    "${api_flags[@]}"

  launch kube-controller-manager controllers_ready \
    --kubeconfig "$CONFIG" --bind-address 127.0.0.1 --secure-port 0 --leader-elect=false \
    --root-ca-file "$PKI/ca.crt" \
    --service-account-private-key-file "$PKI/service-account.key" \
    --flex-volume-plugin-dir "$RUN/flex-volume" \
    --feature-gates WatchListClient=false \
    "${controller_flags[@]}"

  cmd_status
}

cmd_down() {
  stop_all
  echo "kubernetes: down"
}

cmd_status() {
  local name
  for name in "${STOP_ORDER[@]}"; do
    if ! pid_of "$name" >/dev/null; then
      echo "kubernetes: down ($name is not running)"
      return 1
    fi
  done
  if ! api_ready >/dev/null 2>&1; then
    echo "kubernetes: running, but $API_URL is not ready"
    return 1
  fi
  echo "kubernetes: up at $API_URL"
}

cmd_env() {
  printf 'export KUBECONFIG=%q\n' "$CONFIG"
  printf 'export KUBECTL=%q\n' "$BIN/kubectl"
}

case ${1:-} in
  install | up | down | status | env) "cmd_$1" ;;
  *)
    echo "usage: ${0##*/} install | up | down | status | env" >&2
    exit 2
    ;;
esac
