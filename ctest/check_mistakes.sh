#!/usr/bin/env bash
# Each mistake gets one short error, which names the cure. They are compiled together, each in a function of its own.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cat >"$work/mistakes" <<'END'
x[i] = x + 0.5 * v | .cast<T>()
x[i] += 0.5 * v | .cast<T>()
x[i] = v | .cast<T>()
packetEval(x, v) | .cast<T>()
x[i] = 2 | give the element type
x[i] += m | match the shapes
fixed[i] = x | non-const elements
x[i] *= x[i] | cwiseMul
x[i].dot(v[i]) | one length and one type
x[1.5] | give an integer
x += v | .cast<T>()
x = v | .cast<T>()
x *= x | give scalars
fixed += x | non-const view
n *= 0.5 | a number of its type
n + 0.5 | .cast<double>()
assign(x, m) | match shapes
fill(x, x) | use assign
x.slice(0, 1) = x.slice(1, 2) | assign(dst, src)
if (m > 2.0) {} | pick a sample
if (x[i] > 2.0) {} | all() or any()
m && m | compare first
select(m, x, x) | give a comparison
sqrt(n) | .cast<T>()
atoms.keep(x > 2.0) | all() or any()
atoms.reorder(n + 2) | assign the expression
transfer(fixed, x) | const or temporary
reduce(Reduce::Sum, m * m) | reduce<double>
forEach(0, 5, [](SampleIndex) {}) | {first, end}
forEach(5, [](SampleIndex) {}) | {0, count}
sumOver(x, [](SampleIndex) {}) | return
Section("atoms", atoms, {{"step", 1}, {"x", x[i] + x[i]}}) | convert it
END

{
  echo '#include <aether/aether.h>'
  echo '#include <aether/batch.h>'
  echo '#include <aether/checkpoint/Section.h>'
  echo 'using namespace aether;'
  echo 'extern Batch atoms; Vec3dView x; VecView<float, 3> v; VecView<const double, 3> fixed;'
  echo 'ScalarView<double> m; ScalarView<int> n; SampleIndex i;'
  awk -F ' [|] ' '{ printf "#line 1 \"mistake%d\"\nvoid f%d() { %s; }\n", NR, NR, $1 }' "$work/mistakes"
} >"$work/mistakes.cpp"
g++ -std=c++20 -Iinclude -fsyntax-only "$work/mistakes.cpp" 2>"$work/errors" && exit 1

# A line that opens an error starts a new message. It belongs to the mistake that it names.
awk -F ' [|] ' '
  FNR == NR { mistake[NR] = $1; cure[NR] = $2; next }
  /: In (function|instantiation of) / { ++message }
  { text[message] = text[message] $0 "\n"; ++lines[message]; errors[message] += / error: / }
  match($0, /^mistake[0-9]+/) { messageOf[substr($0, 8, RLENGTH - 7)] = message }
  END {
    for (k in mistake) {
      own = messageOf[k]
      if (own && errors[own] == 1 && lines[own] <= 14 && index(text[own], cure[k])) continue
      printf "%s should give one short error with \"%s\":\n%s", mistake[k], cure[k], text[own]
      failed = 1
    }
    exit failed
  }' "$work/mistakes" <(grep -vE '^(In file included| +from )' "$work/errors")
