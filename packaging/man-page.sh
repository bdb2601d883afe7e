#!/usr/bin/env bash
# Usage: man-page.sh WEIR
# Prints weir(1). Its commands come from the binary's own --help, so that they cannot go stale.
set -euo pipefail
weir=$1
version=$("$weir" --version)

describe_subcommands() {
  local name
  for name in $("$weir" "$@" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p'); do
    printf '.SS "weir %s"\n.nf\n' "${*:+$* }$name"
    "$weir" "$@" "$name" --help | sed '/^ *-h,--help/d; s/\\/\\e/g; s/-/\\-/g; s/^/\\\&/'
    echo .fi
    describe_subcommands "$@" "$name"
  done
}

while IFS= read -r line; do
  if [[ $line == @COMMANDS@ ]]; then
    describe_subcommands
  else
    printf '%s\n' "${line/@VERSION@/$version}"
  fi
done <"$(dirname "${BASH_SOURCE[0]}")/weir.1.in"
