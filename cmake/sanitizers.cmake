# AddressSanitizer and UBSan over our C and C++, with the Rust code instrumented too, and with coverage for libFuzzer.
# It needs clang, whose runtime serves both languages, and RUSTC_BOOTSTRAP=1 during the build.
add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -gline-tables-only)
# Forced inlining without optimisation makes huge functions, which take ten times as long to instrument.
add_compile_definitions(AETHER_SANITIZED AETHER_NO_FORCED_INLINE)
add_link_options(-fsanitize=address,undefined)
# Rust's checks are calls, which compile sooner than inline ones.
set(AETHER_RUSTC_FLAGS "-Zsanitizer=address -Zexternal-clangrt -Cdebug-assertions -Coverflow-checks -Copt-level=1 \
-Cllvm-args=-asan-instrumentation-with-call-threshold=0 -Ccodegen-units=1 --cfg=sanitized \
-Cforce-frame-pointers -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
-Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table"
    CACHE STRING "" FORCE)
set(AETHER_CARGO_FLAGS --config profile.release.lto=\"off\")
