#!/usr/bin/env bash
# Usage: run.sh BUILD_DIRECTORY SECONDS [TARGET...]
# Runs each target for that long. What it learns, and any input that fails, stay in the directory.
set -euo pipefail
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
build=$1 seconds=$2
targets=("${@:3}")
((${#targets[@]} > 0)) || mapfile -t targets < <(ls "$here/seeds")
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "SECONDS must be a whole number above 0" >&2
  exit 2
fi

status=0
for target in "${targets[@]}"; do
  if [[ ! -d $here/seeds/$target ]]; then
    echo "$target is no folder of tests/fuzz/seeds" >&2
    exit 2
  fi
  corpus=$build/corpus/$target log=$build/$target.log
  mkdir -p "$corpus"
  options=(-max_total_time="$seconds" -max_len=4096 -timeout=20 -artifact_prefix="$build/$target-")
  if [[ -n ${CI:-} ]]; then options+=(-seed=1); fi
  if [[ -f $here/words/$target.dict ]]; then options+=(-dict="$here/words/$target.dict"); fi
  if "$build/weir_fuzz" "--$target" "${options[@]}" "$corpus" "$here/seeds/$target" 2>"$log"; then
    echo "$target: $(tail -n 1 "$log")"
  else
    grep -av '^#[0-9]' "$log" | tail -n 60
    echo "$target: FAILED. To repeat it: $build/weir_fuzz --$target FILE"
    status=1
  fi
done
exit $status
