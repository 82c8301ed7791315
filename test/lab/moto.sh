#!/usr/bin/env bash
# moto, an independent imitation of the AWS APIs, on loopback.
# Needs Linux, micromamba and curl.
#
#   moto.sh install   fetch moto from conda-forge
#   moto.sh up        start an empty account (installs first if needed)
#   moto.sh down      stop it and discard its data; logs are kept
#   moto.sh status    exit 0 only if it is serving
#   moto.sh env       print exports: eval "$(moto.sh env)"
#
# The exports point every AWS SDK at this server, with dummy keys, and hide any
# real profile. POST $AWS_ENDPOINT_URL/moto-api/reset empties the account.
#
# moto allows many deletions that EC2 refuses, so a pass here shows that the
# requests are well formed, not that their order is right: the sandbox checks that.
#
# Settings:
#   TEARDOWN_LAB_DIR    parent directory (/tmp/teardown-lab)
#   TEARDOWN_MOTO_DIR   state directory (<parent>/moto)
#   TEARDOWN_MOTO_PORT  port (16566)
set -euo pipefail

# shellcheck source=test/lab/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

readonly DIR=${TEARDOWN_MOTO_DIR:-${TEARDOWN_LAB_DIR:-/tmp/teardown-lab}/moto}
readonly PORT=${TEARDOWN_MOTO_PORT:-16566}
readonly PACKAGES=(moto=5.1.22 flask flask-cors)

readonly TOOLS=$DIR/tools RUN=$DIR/run LOGS=$DIR/logs
readonly PYTHON=$TOOLS/bin/python
readonly URL=http://127.0.0.1:$PORT

server_pid() { running_pid "$RUN/moto.pid" "$PYTHON"; }

ready() { curl -fsS --noproxy '*' --max-time 5 -o /dev/null "$URL/moto-api/" 2>/dev/null; }

stop() {
  local pid deadline=$((SECONDS + 5))
  if pid=$(server_pid); then
    kill "$pid" 2>/dev/null || true
    while server_pid >/dev/null; do
      if ((SECONDS > deadline)); then kill -KILL "$pid" 2>/dev/null || true; fi
      sleep 0.1
    done
  fi
  rm -rf "$RUN"
}

require_free_port() {
  if grep -Eqs "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$PORT") [0-9A-F:]+ 0A " /proc/net/tcp{,6}; then
    die "port $PORT is taken; set TEARDOWN_MOTO_PORT"
  fi
}

cmd_install() { install_from_conda "$TOOLS" "${PACKAGES[@]}"; }

cmd_up() {
  if cmd_status >/dev/null; then
    cmd_status
    return
  fi
  cmd_install
  stop
  require_free_port
  mkdir -p "$RUN" "$LOGS"

  # moto reads settings and AWS profiles from its environment, so it gets a bare one.
  (
    cd "$RUN"
    exec setsid env -i HOME="$RUN" AWS_EC2_METADATA_DISABLED=true \
      "$PYTHON" -m moto.server --host 127.0.0.1 --port "$PORT"
  ) >"$LOGS/moto.log" 2>&1 </dev/null &
  local pid=$! deadline=$((SECONDS + 120))
  echo "$pid" >"$RUN/moto.pid"
  until ready; do
    if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > deadline)); then
      tail -n 5 "$LOGS/moto.log" >&2
      stop
      die "did not start; see $LOGS/moto.log"
    fi
    sleep 0.2
  done
  cmd_status
}

cmd_down() {
  stop
  echo "moto: down"
}

cmd_status() {
  if ! server_pid >/dev/null; then
    echo "moto: down"
    return 1
  fi
  if ! ready; then
    echo "moto: running, but $URL is not ready"
    return 1
  fi
  echo "moto: up at $URL"
}

cmd_env() {
  cat <<SHELL
unset AWS_PROFILE AWS_DEFAULT_PROFILE AWS_SESSION_TOKEN AWS_ENDPOINT_URL_EC2 AWS_ENDPOINT_URL_STS
unset AWS_IGNORE_CONFIGURED_ENDPOINT_URLS AWS_WEB_IDENTITY_TOKEN_FILE AWS_ROLE_ARN
export AWS_ENDPOINT_URL=$URL
export AWS_ACCESS_KEY_ID=testing AWS_SECRET_ACCESS_KEY=testing
export AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1
export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null
export AWS_EC2_METADATA_DISABLED=true
SHELL
}

case ${1:-} in
  install | up | down | status | env) "cmd_$1" ;;
  *)
    echo "usage: ${0##*/} install | up | down | status | env" >&2
    exit 2
    ;;
esac
