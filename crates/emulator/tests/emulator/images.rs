//! Fatbins, laid out here as nvcc lays them out.

use provium_emulator::{Config, Gpu, kernel_names};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::support::*;

const PLAIN: u64 = 0x11;
const LZ4: u64 = 0x2011;
const ZSTD: u64 = 0x8011;

fn entry(kind: u64, architecture: u64, flags: u64, contents: &[u8]) -> Vec<u8> {
    let mut payload = match flags {
        LZ4 => lz4_flex::block::compress(contents),
        ZSTD => compress_to_vec(contents, CompressionLevel::Fastest),
        _ => contents.to_vec(),
    };
    let sizes = if flags == PLAIN { [0, 0] } else { [payload.len(), contents.len()] };
    let [packed, unpacked] = sizes.map(|size| size as u64);
    payload.resize(payload.len().next_multiple_of(8), 0);
    let padded = payload.len() as u64;
    let header = [kind | 64 << 32, padded, packed, architecture << 32, 0, flags, 0, unpacked];
    [header.map(u64::to_le_bytes).as_flattened(), &payload].concat()
}

fn fatbin(entries: &[Vec<u8>]) -> Vec<u8> {
    let body = entries.concat();
    let header = [0x0010_0001_ba55_ed50, body.len() as u64];
    [header.map(u64::to_le_bytes).as_flattened(), &body].concat()
}

/// PTX for a kernel that stores the architecture's number.
fn ptx_entry(architecture: u64, flags: u64) -> Vec<u8> {
    let text = ptx("", &format!("st.global.u32 [%own], {architecture};"));
    entry(1, architecture, flags, text.as_bytes_with_nul())
}

#[test]
fn each_gpu_gets_the_nearest_ptx_however_it_is_packed() {
    let machine_code = entry(2, 90, PLAIN, b"\x7fELF");
    let image =
        fatbin(&[machine_code, ptx_entry(80, LZ4), ptx_entry(89, PLAIN), ptx_entry(90, ZSTD)]);
    assert_eq!(kernel_names(&image).unwrap(), ["test"]);
    let old = Gpu::a100().capability(7, 5);
    for (gpu, expected) in [(old, 80), (Gpu::a100(), 80), (Gpu::rtx4090(), 89), (Gpu::h100(), 90)] {
        let _emulator = open(Config::default().gpus([gpu]));
        let data = allocate(4);
        assert_eq!(launch(load(&image), [1, 1, 0], 0, data), 0);
        assert_eq!(download::<u32>(data, 1), [expected]);
    }
}

#[test]
fn an_old_driver_needs_machine_code() {
    let _emulator = open(Config::default().driver_version(11_080));
    let codes = [80, 90].map(|architecture| {
        let image = fatbin(&[entry(2, architecture, PLAIN, b"\x7fELF"), ptx_entry(90, PLAIN)]);
        cu!(cuModuleLoadData(&mut 0u64, image.as_ptr()))
    });
    assert_eq!(codes, [222, 0]);
}

#[test]
fn bad_images_are_explained() {
    let error = |image: &[u8]| kernel_names(image).unwrap_err().to_string();
    let image = fatbin(&[ptx_entry(90, ZSTD)]);
    assert_eq!(error(&image[..image.len() - 1]), "the fatbin is cut short");
    assert_eq!(error(&fatbin(&[entry(2, 90, PLAIN, b"\x7fELF")])), "the fatbin holds no PTX");
    assert_eq!(error(b"\n.wrong"), "unknown directive `.wrong` on line 2 of the PTX");
}
