//! Says what a file is, when it is not the key or the witness that it was given as.

/// What a file that starts with these bytes is.
const KNOWN: [(&[u8], &str); 18] = [
    (b"zkey", "a proving key (.zkey)"),
    (b"wtns", "a witness (.wtns)"),
    (b"r1cs", "a constraint system (.r1cs)"),
    (b"ptau", "a powers-of-tau file (.ptau)"),
    (b"\0asm", "a WebAssembly program"),
    (b"\x7fELF", "a program"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"\x28\xb5\x2f\xfd", "a zstd archive"),
    (b"\xfd7zXZ", "an xz archive"),
    (b"BZh", "a bzip2 archive"),
    (b"\x04\x22\x4d\x18", "an LZ4 archive"),
    (b"7z\xbc\xaf", "a 7z archive"),
    (b"PK\x03\x04", "a zip archive"),
    (b"version http", "a Git LFS pointer"),
    (b"<", "a web page"),
    (b"{", "JSON"),
    (b"[", "JSON"),
    (b"\xef\xbb\xbf", "text"),
];

/// Why the file `name`, which starts with `start`, is not one with `magic`, unless it is.
pub fn mismatch(name: &str, start: &[u8], magic: &[u8; 4]) -> Option<String> {
    let wanted = by_magic(magic).unwrap_or_default();
    // A tar archive starts with the name of its first file, which may start like a magic word.
    let has_version = matches!(start.get(4..8), Some([1 | 2, 0, 0, 0]));
    let is_tar = start.get(257..262) == Some(b"ustar") && !has_version;
    let found = match start {
        [] => return Some("the file is empty".into()),
        _ if is_tar => Some("a tar archive"),
        _ if start.starts_with(magic) => return None,
        _ if is_arkworks_key(name, start) => Some("a key in arkworks' format (.arkzkey)"),
        _ if starts_with_one(start) => Some("a list of values without the header of a witness"),
        _ => by_magic(start),
    };
    Some(match found {
        Some(found) if found.ends_with("archive") => {
            format!("this is {found}, not {wanted}; unpack it first")
        }
        Some(found) => format!("this is {found}, not {wanted}"),
        None => format!("this is not {wanted}"),
    })
}

fn by_magic(start: &[u8]) -> Option<&'static str> {
    KNOWN.iter().find(|(magic, _)| start.starts_with(magic)).map(|&(_, name)| name)
}

/// The first value of a witness is 1.
fn starts_with_one(start: &[u8]) -> bool {
    start.get(..32).is_some_and(|value| value[0] == 1 && value[1..] == [0; 31])
}

/// Such a key has no magic word. It starts with a point of G1 and three of G2, which look random,
/// and then counts its instance variables in 8 bytes.
fn is_arkworks_key(name: &str, start: &[u8]) -> bool {
    // The sizes of a point of G1 on the two curves, compressed and not.
    let has_count = [32, 48, 64, 96].into_iter().any(|g1| {
        let Some((points, count)) = start.split_at_checked(7 * g1) else { return false };
        let count = count.first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes));
        (1..1 << 20).contains(&count) && points.windows(4).all(|bytes| bytes != [0; 4])
    });
    has_count || (name.ends_with(".arkzkey") && by_magic(start).is_none())
}
