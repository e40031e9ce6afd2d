//! Embeds the kernels, and with the `simulator` feature builds the simulated CUDA driver for the unit tests. The C header
//! and the PTX are committed, so a build needs neither cbindgen nor a CUDA toolkit.

use std::path::PathBuf;

#[path = "kernels/embed.rs"]
mod embed;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    embed::write_table(&out_dir());
    #[cfg(feature = "simulator")]
    build_simulator();
    name_vector_tiers();
}

fn out_dir() -> PathBuf {
    std::env::var_os("OUT_DIR").expect("cargo sets it").into()
}

/// These matter only in builds for tests: the harness can show a test as ignored only if that is known when it is compiled.
fn name_vector_tiers() {
    println!("cargo::rustc-check-cfg=cfg(cpu_has_avx2, cpu_has_avx512, sanitized)");
    #[cfg(target_arch = "x86_64")]
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "x86_64") {
        if is_x86_feature_detected!("avx2") {
            println!("cargo::rustc-cfg=cpu_has_avx2");
        }
        if is_x86_feature_detected!("avx512bw") {
            println!("cargo::rustc-cfg=cpu_has_avx512");
        }
    }
}

#[cfg(feature = "simulator")]
fn build_simulator() {
    let library = out_dir().join("libcuda.so.1");
    let mut compile = cc::Build::new().cpp(true).std("c++20").debug(false).get_compiler().to_command();
    compile.args(["ctest/simulator/all.cpp", "@ctest/simulator/flags.txt"]);
    compile.args(["-shared", "-Wl,-Bsymbolic,-soname,libcuda.so.1", "-o"]);
    // Clippy runs no tests.
    if !cfg!(clippy) {
        assert!(compile.arg(&library).status().expect("a C++ compiler").success(), "the simulator did not compile");
    }
    println!("cargo::rerun-if-changed=ctest/simulator");
    println!("cargo::rustc-env=AETHER_SIMULATOR={}", library.display());
}
