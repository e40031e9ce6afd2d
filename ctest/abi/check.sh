#!/usr/bin/env bash
# abi.txt lists what built programs rely on. A program that follows a release's user docs keeps working, and a break
# comes only where users gain, with its upgrade step in CHANGELOG.md. So under one SONAME every line must stay true.
# After adding to the API, or changing the SONAME, run this with --extend. Usage: check.sh LIBRARY INCLUDE_DIR [--extend]
set -euo pipefail
export LC_ALL=C
listed=$(dirname "$0")/abi.txt
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A program that prints every constant, and every struct's size and members.
{
  echo '#include <aether/c_api.h>'
  echo '#include <stdio.h>'
  echo 'int main(void) {'
  awk '/^#define AETHER_[A-Z_]+ [0-9]/ { printf "printf(\"constant %s %%llu\\n\", (unsigned long long)%s);\n", $2, $2 }
       /^typedef struct .* \{/ { type = $3; printf "printf(\"struct %s size %%zu\\n\", sizeof(%s));\n", type, type; next }
       /^\}/ { type = "" }
       type && /^  [a-z].*(;$|\(\*)/ {
         member = match($0, /\(\*[a-z_]+\)/) ? substr($0, RSTART + 2, RLENGTH - 3) : $NF
         gsub(/^\*+|\[.*|;/, "", member)
         printf "printf(\"member %s.%s at %%zu size %%zu\\n\", offsetof(%s, %s), sizeof(((%s*)0)->%s));\n", type, member, type, member, type, member
       }' "$2/aether/c_api.h"
  echo '}'
} >"$work/layout.c"
gcc -I"$2" -aux-info "$work/declarations" "$work/layout.c" -o "$work/layout"
{
  "$work/layout"
  readelf -d "$1" | sed -n 's/.*soname: \[\(.*\)\]/soname \1/p'
  nm -D --defined-only "$1" | awk '{ print "symbol " $3 }'
  sed -n 's|.*c_api\.h:.* extern \(.*\);|function \1|p' "$work/declarations"
} | sort >"$work/actual"

if grep '^symbol ' "$work/actual" | grep -v '^symbol aether_'; then echo "only aether_* may be exported" && exit 1; fi
if grep -qxF "$(grep '^soname ' "$listed")" "$work/actual" && comm -23 "$listed" "$work/actual" | grep .; then
  echo "these have changed or gone: that takes a new SONAME, and an upgrade step in CHANGELOG.md" && exit 1
fi
if [[ ${3:-} == --extend ]]; then cp "$work/actual" "$listed"; fi
if comm -13 "$listed" "$work/actual" | grep .; then echo "these are new: run $0 $1 $2 --extend" && exit 1; fi
