//! Keeps the kernels' argument structs equal to ours. `make header` writes them again.

use std::path::Path;

use cbindgen::{Builder, Config, RenameRule};

use super::arguments::{MAX_LANES, PATTERN_WORDS, WINDOW_MASKS};
use crate::engine::layout::{MAX_LOOPS, MAX_OPERANDS};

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

#[test]
fn the_committed_header_is_current() {
    let mut config = Config { no_includes: true, pragma_once: true, tab_width: 4, ..Config::default() };
    config.documentation = false;
    config.structure.rename_fields = RenameRule::CamelCase;
    config.header = Some("// cbindgen writes this file from src/engine/launch/arguments.rs, which explains it.".into());
    let roots = "Fill Tiled IndexedArgument ElectionArgument IndexCheck Window ReduceStage Listing";
    config.export.include = roots.split(' ').map(String::from).collect();

    let mut preamble = String::from("\n#include \"device.h\"\n\n");
    for (ours, theirs, value) in [
        ("MAX_OPERANDS", "kOperands", MAX_OPERANDS),
        ("MAX_LOOPS", "kMaxLoops", MAX_LOOPS),
        ("MAX_RANK", "kMaxRank", crate::MAX_RANK),
        ("MAX_LANES", "kMaxLanes", MAX_LANES),
        ("PATTERN_WORDS", "kPatternWords", PATTERN_WORDS),
        ("WINDOW_MASKS", "kWindowMasks", WINDOW_MASKS),
    ] {
        config.export.rename.insert(ours.into(), theirs.into());
        preamble += &format!("constexpr int {theirs} = {value};\n");
    }
    config.after_includes = Some(preamble);

    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut builder = Builder::new().with_config(config);
    for source in ["launch/arguments", "number/formula", "number/minifloat", "number/op"] {
        builder = builder.with_src(root.join(format!("src/engine/{source}.rs")));
    }
    let mut bytes = Vec::new();
    builder.generate().unwrap().write(&mut bytes);
    let generated = TYPES.iter().fold(String::from_utf8(bytes).unwrap(), |text, (from, to)| text.replace(from, to));
    crate::tests::check_generated("kernels/argument.h", generated.as_bytes());
}
