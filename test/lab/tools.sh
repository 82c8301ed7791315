#!/usr/bin/env bash
# The programs that check the chart and the release workflow. Needs micromamba.
#
#   tools.sh install   fetch helm and actionlint from conda-forge
#   tools.sh up        the same, since there is nothing to start
#   tools.sh status    exit 0 only if they are installed
#   tools.sh env       print exports: eval "$(tools.sh env)"
#
# Settings:
#   TEARDOWN_LAB_DIR   parent directory (/tmp/teardown-lab)
set -euo pipefail

# shellcheck source=test/lab/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

readonly TOOLS=${TEARDOWN_LAB_DIR:-/tmp/teardown-lab}/tools

case ${1:-} in
  install | up) install_from_conda "$TOOLS" kubernetes-helm=4 actionlint ;;
  status) [[ -f $TOOLS/.complete ]] ;;
  env) printf 'export HELM=%q\nexport ACTIONLINT=%q\n' "$TOOLS/bin/helm" "$TOOLS/bin/actionlint" ;;
  *)
    echo "usage: ${0##*/} install | up | status | env" >&2
    exit 2
    ;;
esac
