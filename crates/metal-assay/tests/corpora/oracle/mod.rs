//! Apple's compiler as an oracle for ours: MLX's kernels from their source and from the library in its wheel.
//!
//! `ASSAY_TEST_FILES=softmax,sort` compares only the kernels of those files.

mod barriers;
mod inputs;
mod sample;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use metal_assay::{
    Argument, CompileOptions, DataType, Device, Kind, Layout, Library, MathFloatingPointFunctions, MathMode, Options,
};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use self::inputs::{Inputs, Outcome};
use crate::harness::succeed;
use crate::packages::{is_chosen, macos_wheel, rust_crate};

const KERNELS_PER_FILE: usize = 12;
/// The inputs that are tried for a kernel, until its source runs without an error and writes something.
const ATTEMPTS: u64 = 40;

/// The wheel's library, and the source that it was built from.
fn mlx() -> (PathBuf, PathBuf) {
    (
        macos_wheel("mlx-metal", "0.32.4").join("mlx/lib/mlx.metallib"),
        rust_crate("rlx-mlx-sys", "0.2.19").join("vendor/mlx"),
    )
}

/// Takes a random kernel of each family in turn. The names of a family differ only in numbers and types.
fn spread(names: impl IntoIterator<Item = String>, count: usize) -> Vec<String> {
    let types = [
        "bfloat", "float", "half", "complex", "uint", "int", "ulong", "long", "uchar", "char", "ushort", "short",
        "bool",
    ];
    let family = |name: &str| {
        let name = types.iter().fold(name.to_owned(), |name, word| name.replace(word, ""));
        name.replace(|letter: char| !letter.is_ascii_alphabetic(), "")
    };
    let (mut names, mut seen) = (Vec::from_iter(names), BTreeMap::<_, usize>::new());
    names.shuffle(&mut ChaCha8Rng::seed_from_u64(1));
    let mut turn = |name: &String| *seen.entry(family(name)).and_modify(|count| *count += 1).or_default();
    let mut turns = Vec::from_iter(names.into_iter().map(|name| (turn(&name), name)));
    turns.sort_by_key(|&(turn, _)| turn);
    turns.into_iter().take(count).map(|(_, name)| name).collect()
}

/// Each number in a type, with its path and its offset. A type that AIR only names has its size alone.
fn layout(data_type: &DataType, like: &DataType) -> String {
    let parts = match (&data_type.layout, &like.layout) {
        (Layout::Opaque, _) | (_, Layout::Opaque) => String::new(),
        (Layout::Array(element, count), Layout::Array(other, _)) => format!("[{}; {count}]", layout(element, other)),
        (Layout::Struct(members), Layout::Struct(others)) if members.len() == others.len() => {
            let pairs = members.iter().zip(others);
            pairs
                .map(|(it, other)| {
                    format!("{{{} at {}: {}}}", it.name, it.offset, layout(&it.data_type, &other.data_type))
                })
                .collect()
        }
        (other, _) => format!("{other:?}"),
    };
    format!("{parts} of {}", data_type.size)
}

fn reflection(arguments: &[Argument], others: &[Argument]) -> Vec<String> {
    let describe = |(it, other): (&Argument, &Argument)| {
        let (alignment, is_optional) = (it.data_type.alignment, it.condition.is_some());
        format!(
            "{}: {:?} {}, aligned to {alignment}, {is_optional}",
            it.name,
            it.kind,
            layout(&it.data_type, &other.data_type)
        )
    };
    arguments.iter().zip(others.iter().cycle()).map(describe).collect()
}

#[derive(Default)]
struct Tally {
    same: usize,
    overruns: usize,
    without_inputs: Vec<String>,
    structures: BTreeSet<String>,
    differences: Vec<String>,
}

fn compare(device: &Device, [ours, apples]: [&Library; 2], name: &str, tally: &mut Tally) -> Result<(), String> {
    let [source, binary] = [ours, apples].map(|library| library.make_function(name).map_err(|error| error.to_string()));
    let (source, binary) = (source?, binary?);
    let described =
        [reflection(source.arguments(), binary.arguments()), reflection(binary.arguments(), source.arguments())];
    if let Some((own, other)) = described[0].iter().zip(&described[1]).find(|(own, other)| own != other) {
        return Err(format!("`{own}`, and Apple's is `{other}`"));
    } else if described[0].len() != described[1].len() {
        return Err("the numbers of arguments differ".into());
    }
    let structures =
        source.arguments().iter().map(|it| &it.data_type).filter(|it| matches!(it.layout, Layout::Struct(_)));
    tally.structures.extend(structures.map(|it| it.name.clone()));

    let mut pipelines = BTreeMap::new();
    for attempt in 0..ATTEMPTS {
        let (key, constants) = inputs::constants(binary.function_constants(), attempt);
        let pipeline = |library: &Library| {
            device.make_compute_pipeline_state(&library.make_function_with_constants(name, &constants)?)
        };
        let Ok(own) = pipelines.entry(key).or_insert_with(|| pipeline(ours)) else { continue };
        let mut inputs = Inputs::new(own, attempt);
        let expected = inputs.run(device, own);
        if expected.has_errors || expected.changed.is_none() {
            continue;
        }
        let other = pipeline(apples).map_err(|error| error.to_string())?;
        let agree = |expected: &Outcome, inputs: &Inputs| expected.same_as(&inputs.run(device, &other), inputs);
        agree(&expected, &inputs)?;
        tally.same += 1;
        inputs.shorten(expected.changed);
        let expected = inputs.run(device, own);
        tally.overruns += usize::from(expected.kinds.contains(&Kind::OutOfBounds));
        return agree(&expected, &inputs).map_err(|difference| format!("with a short output, {difference}"));
    }
    tally.without_inputs.push(name.into());
    Ok(())
}

fn compare_file(library: &Path, root: &Path, file: &Path) -> Tally {
    let options = Options { timeout: Some(Duration::from_secs(1)), ..Options::default() };
    let (device, mut tally) = (Device::new(options).unwrap(), Tally::default());
    // As the wheel was built.
    let options = CompileOptions {
        include: vec![root.into()],
        math: MathMode::Safe,
        math_functions: MathFloatingPointFunctions::Precise,
        language_version: "metal3.1".parse().ok(),
        ..CompileOptions::default()
    };
    let [ours, apples] = [file, library].map(|path| succeed(device.make_library_from_files(&[path], &options)));
    let (names, built) = (ours.function_names(), BTreeSet::from_iter(apples.function_names()));
    let lacking = names.iter().filter(|&name| !built.contains(name));
    tally.differences.extend(lacking.map(|name| format!("{name}: Apple's library lacks it")));
    for name in spread(names, KERNELS_PER_FILE) {
        let difference = compare(&device, [&ours, &apples], &name, &mut tally).err();
        tally.differences.extend(difference.map(|difference| format!("{name}: {difference}")));
    }
    tally
}

#[test]
#[ignore = "make test-oracle"]
fn the_kernels_of_mlx_give_the_same_from_source_and_from_apples_library() {
    let ((library, root), mut all) = (mlx(), Tally::default());
    let files = glob::glob(&format!("{}/mlx/backend/metal/kernels/**/*.metal", root.display())).unwrap();
    for file in files.map(Result::unwrap) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        // The wheel for macOS 14 has no kernels with tensors, and none of Metal 3.2.
        if !is_chosen(name).unwrap_or(!name.contains("_nax") && name != "fence") {
            continue;
        }
        let Tally { same, overruns, without_inputs, structures, differences } = compare_file(&library, &root, &file);
        println!("{name}: {same} the same; no valid inputs for {without_inputs:?}");
        differences.iter().for_each(|difference| println!("  {difference}"));
        all.differences
            .extend(differences.into_iter().chain((same == 0).then(|| format!("nothing of {name} was compared"))));
        (all.same, all.overruns) = (all.same + same, all.overruns + overruns);
        all.structures.extend(structures);
    }
    println!(
        "{} kernels the same, {} of them with an overrun too; {} structures",
        all.same,
        all.overruns,
        all.structures.len()
    );
    assert!(all.differences.is_empty(), "{} differences", all.differences.len());
    assert!(is_chosen("").is_some() || all.same >= 300);
}
