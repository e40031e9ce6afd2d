//! Keeps the committed headers equal to what cbindgen writes from the source. `make header` writes them again.

use std::path::{Path, PathBuf};

use cbindgen::{Builder, Config, RenameRule};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn source_file(module: &str) -> PathBuf {
    root().join(format!("src/{module}.rs"))
}

/// Compares a committed file with what should be in it, which `make header` has it write first.
fn check_generated(path: &str, generated: &[u8]) {
    let file = root().join(path);
    if std::env::var_os("AETHER_WRITE_HEADER").is_some() {
        std::fs::write(&file, generated).unwrap();
    }
    assert!(std::fs::read(&file).unwrap() == generated, "{path} is stale: run `make header`");
}

#[test]
fn the_c_header_is_current() {
    let mut config = Config::from_file(root().join("src/capi/cbindgen.toml")).unwrap();
    config.after_includes = config.after_includes.map(|text| text.replace("@VERSION@", env!("CARGO_PKG_VERSION")));
    let mut generated = Vec::new();
    Builder::new().with_config(config).with_src(root().join("src/lib.rs")).generate().unwrap().write(&mut generated);
    // cbindgen turns Rust's associated constants into macros, each under a line of comment. C has its own names for
    // them.
    let lines: Vec<_> = generated.split_inclusive(|&byte| byte == b'\n').collect();
    let is_associated = |at: usize| lines.get(at).is_some_and(|line| line.starts_with(b"#define aether_"));
    let kept = (0..lines.len()).filter(|&at| !is_associated(at) && !is_associated(at + 1));
    let generated: Vec<_> = kept.flat_map(|at| lines[at]).copied().collect();
    check_generated("include/aether/c_api.h", &generated);
}

/// The kernels' own names for cbindgen's types.
const TYPES: [(&str, &str); 8] = [
    ("uint8_t *", "char *"),
    ("uint16_t", "u16"),
    ("uint32_t", "u32"),
    ("uint64_t", "u64"),
    ("uintptr_t", "u64"),
    ("int32_t", "i32"),
    ("intptr_t", "i64"),
    ("\n\n\n", "\n\n"),
];

const CONSTANTS: [(&str, &str); 16] = [
    ("THREADS", "kThreads"),
    ("WARP", "kWarp"),
    ("WIDEST_NARROW", "kWidestNarrow"),
    ("THREAD_BYTES", "kThreadBytes"),
    ("WORD_BYTES", "kWordBytes"),
    ("MAX_OPERANDS", "kOperands"),
    ("MAX_RANK", "kMaxRank"),
    ("MAX_LOOPS", "kMaxLoops"),
    ("MAX_AXES", "kMaxAxes"),
    ("OUTER_CELLS", "kOuterCells"),
    ("MAX_LANES", "kMaxLanes"),
    ("PATTERN_BYTES", "kPatternBytes"),
    ("PATTERN_WORDS", "kPatternWords"),
    ("TILE_TERMS", "kTileTerms"),
    ("WINDOW_BYTES", "kWindowBytes"),
    ("WINDOW_MASKS", "kWindowMasks"),
];

#[test]
fn the_kernels_header_is_current() {
    let mut config = Config { no_includes: true, pragma_once: true, tab_width: 4, ..Config::default() };
    config.documentation = false;
    config.structure.rename_fields = RenameRule::CamelCase;
    config.header = Some("// cbindgen writes this file from src/engine/launch/arguments.rs, which explains it.".into());
    let roots = "Fill Turn Tiled IndexedArgument ElectionArgument IndexCheck Window ReduceStage RowStage Listing \
                 Straying Keying Imaging";
    config.export.include = roots.split(' ').map(String::from).collect();

    let sources = ["view/raw", "engine/layout/nest", "engine/launch/arguments"].map(source_file);
    let text: String = sources.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let mut preamble = String::from("\n#include \"device.h\"\n\n");
    // cbindgen writes only public constants.
    for (ours, _) in CONSTANTS {
        let (_, rest) = text.split_once(&format!("const {ours}: usize = ")).unwrap();
        preamble += &format!("constexpr u32 {ours} = {}\n", rest.lines().next().unwrap());
    }
    config.after_includes = Some(preamble);

    let mut builder = Builder::new().with_config(config);
    for source in ["launch/arguments", "number/formula", "number/minifloat", "number/op"] {
        builder = builder.with_src(source_file(&format!("engine/{source}")));
    }
    let mut bytes = Vec::new();
    builder.generate().unwrap().write(&mut bytes);
    let generated = TYPES
        .iter()
        .chain(&CONSTANTS)
        .fold(String::from_utf8(bytes).unwrap(), |text, (from, to)| text.replace(from, to));
    check_generated("kernels/argument.h", generated.as_bytes());
}
