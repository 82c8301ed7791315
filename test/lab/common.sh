# shellcheck shell=bash
# What the labs' scripts share. They source this file.

die() {
  echo "$(basename "$0" .sh): $*" >&2
  exit 1
}

# running_pid FILE BINARY: prints the pid kept in that file, but only while it still runs that binary.
running_pid() {
  local pid
  pid=$(cat "$1" 2>/dev/null) || return 1
  [[ /proc/$pid/exe -ef $2 ]] && echo "$pid"
}

# install_from_conda DIRECTORY PACKAGE...: does nothing if an earlier call completed.
install_from_conda() {
  local tools=$1
  shift
  [[ -f $tools/.complete ]] && return
  command -v micromamba >/dev/null || die "micromamba is not on PATH"
  rm -rf "$tools"
  micromamba create -y -q -p "$tools" -c conda-forge "$@" >&2
  touch "$tools/.complete"
}
