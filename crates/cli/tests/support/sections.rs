//! Takes a `.zkey` or a `.wtns` apart, and puts it together again.

/// Each section's number and contents.
pub type Sections = Vec<(u32, Vec<u8>)>;

pub fn word(bytes: &[u8]) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[0])
}

/// `file` after an edit of its sections, which are given in order.
pub fn edited(file: &[u8], edit: impl FnOnce(&mut Sections)) -> Vec<u8> {
    let mut sections = Sections::new();
    let mut rest = &file[12..];
    while !rest.is_empty() {
        let (contents, after) = rest[12..].split_at(word(&rest[4..]) as usize);
        sections.push((word(rest), contents.into()));
        rest = after;
    }
    sections.sort();
    edit(&mut sections);
    let mut file = [&file[..8], &(sections.len() as u32).to_le_bytes()].concat();
    for (id, contents) in sections {
        file.extend(id.to_le_bytes());
        file.extend((contents.len() as u64).to_le_bytes());
        file.extend(contents);
    }
    file
}

pub fn with_word(bytes: &[u8], offset: usize, word: u32) -> Vec<u8> {
    [&bytes[..offset], &word.to_le_bytes(), &bytes[offset + 4..]].concat()
}

/// `file` with another word at `offset` in the section `id`.
pub fn patched(file: &[u8], id: usize, offset: usize, word: u32) -> Vec<u8> {
    edited(file, |sections| sections[id - 1].1 = with_word(&sections[id - 1].1, offset, word))
}

/// A key and a witness on BN254 with `extra` more variables, which are 0 and in no constraint.
pub fn widened(key: &[u8], witness: &[u8], extra: usize) -> [Vec<u8>; 2] {
    let grow =
        |sections: &mut Sections, (id, count_at): (usize, usize), sizes: &[(usize, usize)]| {
            let header = &mut sections[id - 1].1;
            *header = with_word(header, count_at, word(&header[count_at..]) + extra as u32);
            for &(id, bytes) in sizes {
                sections[id - 1].1.extend(vec![0; extra * bytes]);
            }
        };
    [
        edited(key, |sections| grow(sections, (2, 72), &[(5, 64), (6, 64), (7, 128), (8, 64)])),
        edited(witness, |sections| grow(sections, (1, 36), &[(2, 32)])),
    ]
}
