//! Tells the shared sources which version of Plonky3 they are compiled for.

fn main() {
    println!("cargo::rustc-cfg=plonky3_09");
    println!("cargo::rerun-if-changed=build.rs");
}
