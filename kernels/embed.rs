//! The part of the build script that embeds the kernels: the committed PTX always, and machine code if a CUDA toolkit is
//! found. Without that, the driver compiles the PTX in every process whose cache is cold. docs/installing.md has the
//! settings.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

/// For a machine that has a toolkit and no GPU, such as a cluster's login node: the data-centre GPUs of recent years.
const USUAL_ARCHITECTURES: [u32; 3] = [80, 90, 100];

struct Module {
    name: String,
    ptx: PathBuf,
    /// The oldest architecture that it can be compiled for.
    target: u32,
}

/// Writes the table that `src/cuda/code.rs` includes.
pub(crate) fn write_table(out_dir: &Path) {
    println!("cargo::rerun-if-changed=kernels/ptx");
    let toolkit = find_toolkit();
    let architectures = toolkit.as_deref().map(choose_architectures).unwrap_or_default();
    let mut table = String::from("&[\n");
    for module in modules() {
        let Module { name, ptx, target } = &module;
        // Relative, since a checkout may be moved or copied with its build.
        let text = format!(r#"include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/ptx/{name}.ptx"))"#);
        writeln!(table, r#"Code {{ name: "{name}", ptx: concat!({text}, "\0"), cubins: &["#).unwrap();
        for architecture in architectures.iter().filter(|&architecture| architecture >= target) {
            let cubin = format!("{name}.sm_{architecture}.cubin");
            if toolkit.as_ref().is_some_and(|bin| assemble(bin, ptx, *architecture, &out_dir.join(&cubin))) {
                writeln!(table, r#"({architecture}, &Cubin(*include_bytes!("{cubin}"))),"#).unwrap();
            }
        }
        table += "] },\n";
    }
    std::fs::write(out_dir.join("code.rs"), table + "]\n").unwrap();
}

fn modules() -> Vec<Module> {
    let files = std::fs::read_dir("kernels/ptx").expect("the committed PTX");
    let mut files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "ptx"));
    files.sort();
    let describe = |ptx: PathBuf| {
        let text = std::fs::read_to_string(&ptx).unwrap();
        let target = text.lines().find_map(|line| line.strip_prefix(".target sm_")?.parse().ok()).expect("a target");
        Module { name: ptx.file_stem().unwrap().to_string_lossy().into_owned(), ptx, target }
    };
    files.into_iter().map(describe).collect()
}

fn setting(name: &str) -> Option<String> {
    println!("cargo::rerun-if-env-changed={name}");
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The folder of its programs. A change of PATH alone does not build the library again.
fn find_toolkit() -> Option<PathBuf> {
    let of_compiler = setting("CUDACXX").and_then(|nvcc| Some(Path::new(&nvcc).parent()?.to_owned()));
    let roots = ["CUDAToolkit_ROOT", "CUDA_HOME", "CUDA_PATH"].map(setting);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut folders = of_compiler
        .into_iter()
        .chain(roots.into_iter().flatten().map(|root| Path::new(&root).join("bin")))
        .chain(std::env::split_paths(&path))
        .chain([PathBuf::from("/usr/local/cuda/bin")]);
    folders.find(|folder| folder.join("ptxas").is_file())
}

/// What a program of the toolkit prints, or nothing if it fails.
fn output_of(program: PathBuf, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output().ok().filter(|output| output.status.success());
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

/// Those that are asked for, in CMake's words, and that the toolkit knows.
fn choose_architectures(bin: &Path) -> Vec<u32> {
    let numbers_in = |text: &str| -> Vec<u32> {
        text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
    };
    let help = output_of(bin.join("ptxas"), &["--help"]);
    let known: Vec<u32> = help.split("'sm_").filter_map(|rest| rest.split('\'').next()?.parse().ok()).collect();
    let asked = setting("CUDAARCHS").unwrap_or_else(|| "native".into()).to_lowercase();
    let mut chosen = match asked.as_str() {
        "off" | "no" | "n" | "false" | "0" => Vec::new(),
        "all" => known.clone(),
        "all-major" => known.iter().copied().filter(|architecture| architecture % 10 == 0).collect(),
        list if !numbers_in(list).is_empty() => {
            list.split([';', ',', ' ']).filter(|entry| !entry.ends_with("-virtual")).flat_map(numbers_in).collect()
        }
        word => {
            if word != "native" {
                println!(
                    "cargo::warning=CUDAARCHS is `{word}`, and not a list such as `80;90`, so it is taken as `native`"
                );
            }
            let present = numbers_in(&output_of(bin.join("__nvcc_device_query"), &[]));
            let usual = USUAL_ARCHITECTURES.into_iter().filter(|each| known.contains(each));
            if present.is_empty() { usual.collect() } else { present }
        }
    };
    chosen.sort_unstable();
    chosen.dedup();
    for unknown in chosen.extract_if(.., |architecture| !known.contains(architecture)) {
        println!("cargo::warning=the CUDA toolkit in {} has no sm_{unknown}, so that GPU gets PTX", bin.display());
    }
    chosen
}

/// A toolkit that fails, as one older than CUDA 12 does, costs only the time of the first launch.
fn assemble(bin: &Path, ptx: &Path, architecture: u32, cubin: &Path) -> bool {
    let mut ptxas = Command::new(bin.join("ptxas"));
    ptxas.arg(format!("-arch=sm_{architecture}")).arg(ptx).arg("-o").arg(cubin);
    let succeeds = ptxas.status().is_ok_and(|status| status.success());
    if !succeeds {
        println!("cargo::warning={ptxas:?} failed, so the driver will compile that PTX");
    }
    succeeds
}
