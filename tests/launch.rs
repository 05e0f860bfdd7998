//! Launch files, `.npy` files and the seeded generator.

use std::path::Path;

use hlsport::dialect::{Design, Dialect, Input};
use hlsport::launch::{Argument, Array, Buffer, Contents, LaunchFile, Number, Value};
use hlsport::preprocess::Flags;
use hlsport::random::Random;
use hlsport::sema::{Scalar, TypeId};

const EXAMPLE: &str = r#"version = 1 # a comment
[defines]
SIZE = 64
SCALE = "0.5f"

[arguments]
rows = [1, 9]
k.rows = 4

[buffers]
src = { type = "short", len = 100, random = [-3, 3] }
dst = { type = "half", len = 2, fill = 1.5 }
few = { type = "ulong", values = [1, 18446744073709551615] }

[[launch]]
kernel = "k"
args = ["dst", -0.0, [1, [2.5]], { local = 256 }, { bytes = "01ff" }]
global = [8, 4]
local = [2, 4]
queue = 3
"#;

fn parse(text: impl Into<Vec<u8>>) -> LaunchFile {
    LaunchFile::parse(Path::new("k.launch.toml"), text).unwrap()
}

fn saved_text(file: &LaunchFile) -> String {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("k.launch.toml");
    file.save(&path).unwrap();
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn every_part_is_read() {
    let file = parse(EXAMPLE);
    let flags = file.flags(&Flags { defines: vec!["SIZE=8".into()], ..Flags::default() });
    assert_eq!(flags.defines, ["SIZE=64", "SCALE=0.5f", "SIZE=8"]);

    let highest = |kernel, argument| file.guide(kernel, argument).map(|guide| guide.high.as_f64());
    assert_eq!(
        [highest("k", "rows"), highest("other", "rows"), highest("k", "cols")],
        [Some(4.0), Some(9.0), None]
    );

    let arrays = file.arrays(0, 1 << 20).unwrap();
    let drawn: std::collections::BTreeSet<_> = arrays[0].numbers().map(|one| one.as_f64() as i32).collect();
    assert!(drawn.into_iter().eq(-3..=3));
    assert_eq!(arrays[1].bytes, [0, 0x3E, 0, 0x3E]);
    assert_eq!(arrays[2].numbers().last(), Some(Number::Integer(u64::MAX.into())));

    let launch = &file.launches[0];
    assert_eq!(
        (&launch.global[..], launch.local.as_deref(), launch.queue),
        (&[8, 4][..], Some(&[2, 4][..]), 3)
    );
    assert_eq!(launch.arguments[0], Argument::Buffer(1));
    assert_eq!(launch.arguments[3..], [Argument::Local(256), Argument::Value(Value::Bytes(vec![1, 255]))]);
    assert_eq!(launch.arguments_place.as_ref().unwrap().line, 17);
}

#[test]
fn a_saved_file_reads_back_the_same() {
    let (file, text) = (parse(EXAMPLE), saved_text(&parse(EXAMPLE)));
    let again = parse(text.clone());
    assert_eq!(again.launches[0].arguments, file.launches[0].arguments);
    assert_eq!(again.arrays(5, 1 << 20), file.arrays(5, 1 << 20));
    assert_eq!(saved_text(&again), text);
}

#[test]
fn files_as_people_save_them_mean_the_same() {
    let crlf = EXAMPLE.trim_end().replace('\n', "\r\n").replace(" = ", "\t=\t");
    let text = [b"\xEF\xBB\xBF# \xD6\xD0\xCE\xC4 caf\xE9\r\n", crlf.as_bytes()].concat();
    assert_eq!(saved_text(&parse(text)), saved_text(&parse(EXAMPLE)));
}

#[test]
fn mistakes_name_their_line_and_cause() {
    let cases = [
        ("version = 1", "version = 2\nnew = 1", 1, "not 2"),
        ("[defines]", "[define]", 2, "unknown field `define`"),
        ("SIZE = 64", "SIZE = [64]", 3, "a number or a string"),
        ("[1, 9]", "[9, 1]", 7, "the range is empty"),
        ("len = 100", "length = 100", 11, "unknown field `length`"),
        ("len = 100, ", "", 11, "needs a `len`"),
        ("\"short\"", "\"float4\"", 11, "`float4` is not a scalar type"),
        ("[-3, 3]", "[0, 40000]", 11, "40000 does not fit in `short`"),
        ("[-3, 3]", "[0, 0.5]", 11, "takes an integer"),
        ("src =", "\"../src\" =", 11, "a buffer's name"),
        ("fill = 1.5", "fill = 1e9", 12, "does not fit in `half`"),
        ("fill = 1.5", "fill = 1, file = \"x.npy\"", 12, "only one of"),
        ("values", "len = 3, values", 13, "`len` is 3"),
        ("615]", "616]", 13, "integer `18446744073709551616`"),
        ("kernel = \"k\"", "", 15, "missing field `kernel`"),
        ("[\"dst\"", "[\"dts\"", 17, "no buffer `dts`"),
        ("local = 256", "locl = 256", 17, "{ local = BYTES }"),
        ("01ff", "01f", 17, "pairs of hexadecimal digits"),
        ("[8, 4]", "[8, 0]", 18, "each above 0"),
        ("[2, 4]", "[3, 4]", 19, "does not divide"),
        ("queue = 3", "queue = ", 20, ""),
    ];
    for (right, wrong, line, cause) in cases {
        let error = LaunchFile::parse(Path::new("k.toml"), EXAMPLE.replacen(right, wrong, 1)).unwrap_err();
        assert!(
            error.message.contains(cause) && error.place.as_ref().unwrap().line == line,
            "{wrong}: {error}"
        );
    }
}

#[test]
fn buffers_over_the_budget_are_refused_before_they_are_made() {
    let file =
        parse("[buffers]\na = { type = 'int', len = 8 }\nb = { type = 'long', len = 9223372036854775807 }");
    assert_eq!(file.arrays(0, 1 << 30).unwrap_err().place.unwrap().line, 3);
    assert!(file.arrays(0, 31).unwrap_err().message.contains("`a`: it needs 32 bytes"));
}

#[test]
fn damaged_text_never_panics() {
    let mut random = Random::new(1);
    let mut refused = 0;
    for _ in 0..2000 {
        let mut text = EXAMPLE.as_bytes().to_vec();
        for _ in 0..=random.below(3) {
            let at = random.below(text.len() as u64) as usize;
            let piece = *random.pick::<&[u8]>(&[
                b"",
                b"\r",
                b"\n",
                b"\"",
                b"[",
                b"}",
                b"-",
                b"\xC3\xA9",
                b"\xFF",
                b"0",
            ]);
            text.splice(at..at + 1, piece.iter().copied());
        }
        let arrays = LaunchFile::parse(Path::new("k.toml"), text).and_then(|file| file.arrays(0, 1 << 16));
        refused += usize::from(arrays.is_err_and(|error| !error.render(None).is_empty()));
    }
    assert!((1000..2000).contains(&refused), "{refused}");
}

/// A program, and the types of its kernel's parameters.
fn parameters(list: &str) -> (Design, Vec<TypeId>) {
    let text =
        format!("typedef struct {{ char tag; float2 at; short pair[2]; }} s; kernel void k({list}) {{}}");
    let design = Input::from_text("k.cl", text, Flags::default()).read(Dialect::Intel).unwrap();
    let types =
        design.functions.values().next().unwrap().parameters.iter().map(|&one| design[one].ty).collect();
    (design, types)
}

fn value(text: &str) -> Value {
    match parse(format!("[[launch]]\nkernel = 'k'\nargs = [{text}]")).launches.remove(0).arguments.remove(0) {
        Argument::Value(value) => value,
        _ => panic!("{text} is no value"),
    }
}

#[test]
fn values_take_their_parameters_layout() {
    let (design, types) = parameters("s record, short3 vector, uchar narrow");
    let encode = |text, index: usize| value(text).encode(&design.types, types[index]);
    let record =
        [[7, 0, 0, 0, 0, 0, 0, 0], [0, 0, 0x80, 0x3F, 0, 0, 0, 0xC0], [1, 0, 0xFF, 0xFF, 0, 0, 0, 0]];
    assert_eq!(encode("[7, [1, -2.0], [1, -1]]", 0), Ok(record.concat()));
    assert_eq!(encode("5", 1), Ok(vec![5, 0, 5, 0, 5, 0, 0, 0]));
    assert_eq!(encode("[7]", 0), Err("`s` takes a list of 3 values, not [7]".into()));
    assert_eq!(encode("[1, 2]", 1), Err("`short3` takes a number or a list of 3 numbers, not [1, 2]".into()));
    assert_eq!(encode("-1", 2), Err("-1 does not fit in `uchar`".into()));
}

#[test]
fn any_bytes_survive_being_written_as_a_value() {
    let (design, types) = parameters("s a, half b, float c, double d, ulong e, long f, float3 g, char16 h");
    let mut random = Random::new(2);
    for &ty in types.iter().cycle().take(1600) {
        // Extreme bytes make NaNs, infinities and zeros common.
        let byte =
            |_| if random.one_in(2) { *random.pick(&[0, 0x7F, 0x80, 0xFF]) } else { random.bits() as u8 };
        let bytes: Vec<u8> = (0..design.types.size(ty)).map(byte).collect();
        let text = Value::decode(&design.types, ty, &bytes).to_string();
        assert_eq!(value(&text).encode(&design.types, ty), Ok(bytes), "{text}");
    }
    assert_eq!(Value::decode(&design.types, types[2], &0.1f32.to_le_bytes()).to_string(), "0.1");
}

#[test]
fn arrays_of_every_type_survive_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("né w/k.launch.toml");
    for name in "bool char uchar short ushort int uint long ulong half float double".split(' ') {
        let element = Scalar::named(name).unwrap();
        let bytes: Vec<u8> = (0..element.size() * 30).map(|index| (index % 3 == 0).into()).collect();
        let buffer = Buffer::new(name, element, Contents::Bytes(bytes.clone()));
        LaunchFile { buffers: vec![buffer], ..LaunchFile::default() }.save(&path).unwrap();
        let found = LaunchFile::find(None, &path.with_file_name("k.CL")).unwrap().unwrap();
        assert_eq!(found.arrays(0, 240).unwrap(), [Array { element, shape: vec![30], bytes }]);
    }
}

fn read_npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Result<Array, String> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    let length = (header.len() as u16).to_le_bytes();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat()).unwrap();
    Array::read(file.path(), 1 << 20).map_err(|error| error.message)
}

#[test]
fn any_shape_and_order_is_read_row_by_row() {
    let array = read_npy(">i2", "True", "(2, 3)", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6]).unwrap();
    assert_eq!((array.shape, array.bytes), (vec![2, 3], vec![1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]));
    assert_eq!(read_npy("|u1", "False", "()", &[9]).unwrap().bytes, [9]);
    assert!(read_npy("<f4", "True", "(0, 3)", &[]).unwrap().bytes.is_empty());
}

#[test]
fn a_damaged_array_is_a_clear_error() {
    let cases = [
        ("<i4", "(3,)", "promises 12 bytes of data, and it has only 8"),
        ("<i4", "(1,)", "promises 4 bytes of data, and it has more"),
        ("<c8", "(1,)", "no OpenCL scalar type"),
        ("<i4", "(2,", "no valid .npy header"),
        ("<i4", "(4294967296, 4294967296, 4)", "memory budget"),
    ];
    for (descr, shape, cause) in cases {
        let error = read_npy(descr, "False", shape, &[0; 8]).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_header_cannot_exhaust_memory_or_the_stack() {
    for shape in ["(".repeat(30_000), "-".repeat(30_000) + "1", "(".repeat(40) + &")".repeat(40)] {
        assert!(read_npy("<i4", "False", &shape, &[]).unwrap_err().contains("no valid .npy header"));
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, b"\x93NUMPY\x02\x00\xFF\xFF\xFF\xFF{}").unwrap();
    assert!(Array::read(file.path(), 8).unwrap_err().message.contains("a length of 4294967295 bytes"));
}

#[test]
fn a_header_with_any_one_byte_changed_is_read_or_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    Array::flat(Scalar::Float, vec![0; 8]).write(file.path()).unwrap();
    let sound = std::fs::read(&file).unwrap();
    for (at, byte) in (0..72).flat_map(|at| b"\0\xFF-09'\\[(,UMOej".map(|byte| (at, byte))) {
        std::fs::write(&file, [&sound[..at], &[byte], &sound[at + 1..]].concat()).unwrap();
        match Array::read(file.path(), 1 << 20) {
            Ok(array) => assert_eq!(array.bytes, [0; 8]),
            Err(error) => assert!(error.message.starts_with("cannot read")),
        }
    }
}

#[test]
fn the_generator_never_changes() {
    // SplitMix64's published first output for seed 0.
    assert_eq!(Random::new(0).bits(), 0xE220_A839_7B1D_CDAF);
    let drawn = |name, seed| {
        let file = parse(format!("[buffers]\n{name} = {{ type = 'uchar', len = 4, random = [0, 255] }}"));
        file.arrays(seed, 4).unwrap().remove(0).bytes
    };
    assert_eq!(drawn("a", 0), [143, 57, 113, 175]);
    assert_ne!(drawn("a", 0), drawn("b", 0));
    assert_ne!(drawn("a", 0), drawn("a", 1));
}
