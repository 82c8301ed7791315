# shellcheck shell=bash
# For the scripts whose programs come from conda-forge.

# install_from_conda DIRECTORY PACKAGE...: does nothing if an earlier call completed.
install_from_conda() {
  local tools=$1
  shift
  [[ -f $tools/.complete ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "${0##*/}: micromamba is not on PATH" >&2
    exit 1
  fi
  rm -rf "$tools"
  micromamba create -y -q -p "$tools" -c conda-forge "$@" >&2
  touch "$tools/.complete"
}
