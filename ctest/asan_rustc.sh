#!/usr/bin/env bash
# A wrapper of rustc for cargo, which builds this crate's tests under AddressSanitizer and leaves the dependencies as they are.
# Debug assertions, which test-rust runs on the same cases, would make the build and the run much longer. So would generics
# that are shared with the unoptimised dependencies, and checks that are inlined.
[[ " $* " == *" --test "* ]] || exec "$@"
RUSTC_BOOTSTRAP=1 exec "$@" -Zsanitizer=address -Zshare-generics=no -Ccodegen-units=1 -Cdebug-assertions=off -Coverflow-checks=on \
  -Cllvm-args=-asan-instrumentation-with-call-threshold=0
