//! Keeps the committed header equal to what cbindgen writes. `make header` writes it again.

use std::path::Path;

#[test]
fn the_committed_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut config = cbindgen::Config::from_file(root.join("src/capi/cbindgen.toml")).unwrap();
    config.after_includes = config.after_includes.map(|text| text.replace("@VERSION@", env!("CARGO_PKG_VERSION")));
    let mut generated = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(root.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut generated);
    // cbindgen turns Rust's associated constants into macros, each under a line of comment. C has its own names for
    // them.
    let lines: Vec<_> = generated.split_inclusive(|&byte| byte == b'\n').collect();
    let is_associated = |at: usize| lines.get(at).is_some_and(|line| line.starts_with(b"#define aether_"));
    let kept = (0..lines.len()).filter(|&at| !is_associated(at) && !is_associated(at + 1));
    let generated: Vec<_> = kept.flat_map(|at| lines[at]).copied().collect();
    crate::tests::check_generated("include/aether/c_api.h", &generated);
}
