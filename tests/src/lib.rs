//! The manual's examples, as doctests. The suites are the test target in `suites.rs`.

/// Compiles and runs the Rust blocks of each page, given from the workspace's folder.
macro_rules! pages {
    ($($module:ident: $path:literal,)*) => {
        $(
            #[cfg(doctest)]
            #[doc = include_str!(concat!("../../", $path))]
            mod $module {}
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme: "README.md",
    backends: "docs/backends.md",
    commitments: "docs/commitments.md",
    groth16: "docs/groth16.md",
    interop: "docs/interop.md",
    memory: "docs/memory.md",
    msm: "docs/msm.md",
    plonky3: "docs/plonky3.md",
    service: "docs/service.md",
    sp1: "docs/sp1.md",
    transforms: "docs/transforms.md",
    vectors: "docs/vectors.md",
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::PAGES;

    /// The labels of the blocks that rustdoc takes for Rust, which includes those without one.
    fn rust_blocks(page: &str) -> Vec<&str> {
        let fences = page.lines().filter_map(|line| line.trim().strip_prefix("```"));
        fences.step_by(2).filter(|label| label.is_empty() || label.starts_with("rust")).collect()
    }

    #[test]
    fn only_opening_fences_of_rust_count() {
        let page = "```sh\n```\n```\n```\n- item\n  ```rust,ignore\n  ```\n";
        assert_eq!(rust_blocks(page), ["", "rust,ignore"]);
    }

    #[test]
    fn every_rust_block_is_compiled() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
        let docs = fs::read_dir(root.join("docs")).unwrap();
        let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
        for path in docs.filter(|path| path.ends_with(".md")).chain(["README.md".into()]) {
            for label in rust_blocks(&fs::read_to_string(root.join(&path)).unwrap()) {
                assert!(PAGES.contains(&&*path), "add {path} to the pages in tests/src/lib.rs");
                assert!(!label.contains("ignore"), "{path} has a block that is ignored");
            }
        }
    }
}
