//! How data enters a job, leaves it, and is compared.

use npyz::{Order, WriteOptions, WriterBuilder};

use crate::support::{Folder, assert_contains};

fn write_array<T: npyz::Serialize>(
    folder: &Folder,
    name: &str,
    dtype: &str,
    order: Order,
    shape: &[u64],
    values: Vec<T>,
) {
    let mut bytes = Vec::new();
    let options = WriteOptions::new().dtype(npyz::DType::new_scalar(dtype.parse().unwrap())).order(order).shape(shape);
    let mut writer = options.writer(&mut bytes).begin_nd().unwrap();
    writer.extend(values).unwrap();
    writer.finish().unwrap();
    folder.write(name, bytes);
}

#[test]
fn every_type_is_filled_and_saved() {
    let folder = Folder::with_kernel("");
    folder
        .run_text(
            "[buffers]
             flags = { type = 'bool', values = [true, false, 1] }
             signed = { type = 'char', values = [[-128, 127], [0, 1.0]] }
             wraps = { type = 'uchar', count = 70000, fill = 'iota' }
             widest = { type = 'ulong', count = 2, fill = 18446744073709551615 }
             lowest = { type = 'long', values = [-9223372036854775808] }
             halves = { type = 'half', values = [0.5, -inf] }
             brain = { type = 'bfloat', values = [1.5, 257] }
             zeros = { type = 'float', count = 3 }",
        )
        .finds_nothing();
    assert_eq!(folder.saved::<bool>("flags"), [true, false, true]);
    assert_eq!(folder.saved::<i8>("signed"), [-128, 127, 0, 1]);
    assert!(folder.saved::<u8>("wraps").into_iter().eq((0..70000).map(|i| (i % 256) as u8)));
    assert_eq!(folder.saved::<u64>("widest"), [u64::MAX; 2]);
    assert_eq!(folder.saved::<i64>("lowest"), [i64::MIN]);
    assert_eq!(folder.saved_file("halves").dtype().descr(), "'<f2'");
    assert!(std::fs::read(folder.path("out/halves.npy")).unwrap().ends_with(&[0x00, 0x38, 0x00, 0xfc]));
    assert_eq!(folder.saved::<f32>("brain"), [1.5, 256.0]);
    assert_eq!(folder.saved::<f32>("zeros"), [0.0; 3]);
}

#[test]
fn random_fills_follow_the_seed_and_the_name() {
    let folder = Folder::with_kernel("");
    let buffer = "{ type = 'float', count = 1000, fill = 'random' }";
    folder.run_text(&format!("[buffers]\na = {buffer}\nb = {buffer}")).finds_nothing();
    let (a, b) = (folder.saved::<f32>("a"), folder.saved::<f32>("b"));
    assert!(a != b && a.iter().all(|value| (0.0..1.0).contains(value)));
    assert!((450.0..550.0).contains(&a.iter().sum::<f32>()));
    folder.run_text(&format!("[buffers]\nb = {buffer}")).finds_nothing();
    assert_eq!(folder.saved::<f32>("b"), b);
    folder.assay_with(&[("ASSAY_SEED", "7"), ("ASSAY_SAVE", "out")], "run job.toml").exits(0);
    assert_ne!(folder.saved::<f32>("b"), b);
}

#[test]
fn npy_files_load_in_any_order_and_keep_their_shape() {
    let folder = Folder::with_kernel("");
    write_array(&folder, "columns.npy", "<i4", Order::Fortran, &[2, 3], vec![1, 4, 2, 5, 3, 6]);
    write_array(&folder, "big.npy", ">f4", Order::C, &[2], vec![1.5_f32, -2.0]);
    folder.write_npy("doubles.npy", [0.1_f64, 3.0]);
    folder
        .run_text("[buffers]\na.file = 'columns.npy'\nb.file = 'big.npy'\nc = { file = 'doubles.npy', type = 'float' }")
        .finds_nothing();
    assert_eq!(folder.saved::<i32>("a"), [1, 2, 3, 4, 5, 6]);
    assert_eq!(folder.saved_file("a").shape(), [2, 3]);
    assert_eq!(folder.saved::<f32>("b"), [1.5, -2.0]);
    assert_eq!(folder.saved::<f32>("c"), [0.1, 3.0]);
}

#[test]
fn npy_files_that_cannot_be_loaded_say_why() {
    let folder = Folder::with_kernel("");
    folder.write_npy("doubles.npy", [1.0_f64, 300.0]);
    folder.write("text.npy", "1, 2, 3");
    let whole = std::fs::read(folder.path("doubles.npy")).unwrap();
    folder.write("cut.npy", &whole[..whole.len() - 1]);
    for (name, shape) in [("vast.npy", "4294967296, 4294967296"), ("void.npy", "0, 4294967296, 4294967296")] {
        let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape})}}\n");
        folder.write(name, [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header.as_bytes()].concat());
    }
    for (buffer, why) in [
        ("file = 'vast.npy'", "too large"),
        ("file = 'void.npy'", "too large"),
        ("file = 'doubles.npy'", "add `type = \"float\"`"),
        ("file = 'doubles.npy', type = 'uchar'", "at element 1, 300.0 does not fit `uchar`"),
        ("file = 'text.npy'", "not a .npy file"),
        ("file = 'cut.npy'", "15 bytes follow"),
        ("file = 'absent.npy'", "relative to the job file"),
    ] {
        folder.run_text(&format!("buffers.x = {{ {buffer} }}")).exits(2).says(&[why, "job.toml:2:22"]);
    }
}

#[test]
fn expectations_compare_in_the_type_of_the_buffer() {
    let folder = Folder::with_kernel("");
    folder.write_npy("want.npy", [0.1_f64, 100.0]);
    for (scalar, values, expectation, status) in [
        ("half", "[0.1, 100]", "file = 'want.npy'", 0),
        ("float", "[nan, inf, -0.0]", "values = [nan, inf, 0]", 0),
        ("float", "[nan]", "values = [0], atol = 1e30", 1),
        ("float", "[1]", "values = [inf], rtol = 1", 1),
        ("float", "[101]", "values = [100], rtol = 0.01", 0),
        ("float", "[100]", "values = [99], rtol = 0.01", 1),
        ("float", "[102]", "values = [100], rtol = 0.01, atol = 1", 0),
        ("long", "[9007199254740993]", "values = [9007199254740992]", 1),
        ("int", "[1, 2, 3]", "values = [1, 2]", 1),
        ("int", "[1, 2, 3]", "values = [2], start = 1", 0),
        ("int", "[1, 2, 3]", "values = [3, 0], start = 2", 1),
    ] {
        let job = format!("buffers.x = {{ type = '{scalar}', values = {values} }}\nexpect.x = {{ {expectation} }}");
        assert_eq!(folder.run_text(&job).status, Some(status), "{job}");
    }
}

#[test]
fn a_mismatch_names_its_first_and_largest_difference_and_buffers_are_still_saved() {
    let folder = Folder::with_kernel("");
    let job = "buffers.x = { type = 'int', count = 4, fill = 'iota' }\nexpect.x.values = [0, 2, 2, 9]";
    let finding = folder.run_text(job).exits(1).finding("mismatch");
    assert_eq!(finding["message"], "`x[1]` is 1, but 2 is expected");
    assert_eq!((&finding["count"], &finding["locations"][0]["line"]), (&2.into(), &3.into()));
    assert_contains(&finding["notes"].to_string(), &["`x[3]` is 3, but 9"]);
    assert_eq!(folder.saved::<i32>("x"), [0, 1, 2, 3]);
    assert_eq!(std::fs::read_dir(folder.path("out")).unwrap().count(), 1);
}
