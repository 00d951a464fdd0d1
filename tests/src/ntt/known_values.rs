//! Results that were computed outside the project.

use anyhow::{Result, ensure};
use provium::hal::Operation::{self, Forward, Inverse};
use provium::{BabyBear, Backend, Bn254Fr, MatrixMut, NttField, NttOptions, Stream};
use provium_testkit::{apply, ensure_same_words, oracle, random_elements};

use crate::harness::{Rig, Target, Trial};
use crate::sha256_of_values;

/// The start of the SHA-256 of three forward, and three inverse, transforms of each length from 2 to
/// 512, over the powers of 7. They come from OpenVM's `batch_ntt_small`, compiled for a CPU.
const SMALL_NTT_HASHES: [[&str; 2]; 9] = [
    ["4b3aafa997d3f8da21adec07eb9e9893", "12b3c8491030577c8a6a76843777b758"],
    ["6b57bab1680bf8acd95a04ffcf918a0d", "4ac9164df0c6b7083a250dc0bff79ed5"],
    ["679b1d249cb78b0babe422e9acd63b66", "2a2db089c3e0772d0fbdb463190898c8"],
    ["269115ccd1c48611c7ef9bc2244b016c", "c5733772c26706a093669b3609780f4f"],
    ["425242a61a47366c9fc28faeabaad9a9", "e07eb1d6a6e8a15db8c7d43be483ef1d"],
    ["483ec40dc891ca2886024c75725c02a2", "4b11aa39aa4734059ea6b142f596694d"],
    ["234577b3d7a954f17841cb317d266334", "c244f04e61a60eea4e83b28efea7c9d4"],
    ["bb74ace71a57ca1d222f9a7d2b1d9245", "7bc13decc3c2d126a193bfd0b163a0f3"],
    ["58c65a8cdcfc20ce9e1ae3c3482de627", "39068a001bbfa6de09fa196433ffdad8"],
];

/// The top root of halo2curves and bellman. Its powers part from arkworks' at the length 64.
const HALO2_ROOT: [u64; 4] =
    [0xd34f_1ed9_60c3_7c9c, 0x3215_cf6d_d393_29c8, 0x9886_5ea9_3dd3_1f74, 0x03dd_b9f5_166d_18b7];

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("ntt/known-values", Target::VARIANTS, known_values),
        Trial::new("ntt/two-roots-in-one-process", Target::VARIANTS, two_roots),
    ]
}

fn known_values(rig: &Rig) -> Result<()> {
    let stream = rig.device()?.stream();
    let run = |operation: Operation, log_len: u32, input: Vec<BabyBear>| {
        let mut buffer = stream.upload(&input)?;
        let runs = MatrixMut::runs(&mut buffer, log_len, input.len() >> log_len)?;
        apply(&stream, operation, None, runs, &NttOptions::new())?;
        stream.download(&buffer)
    };
    let counting: [(_, &[u32]); 3] = [
        (Forward, &[10, 569722814, 2013265919, 1443543103]),
        (Inverse, &[1006632963, 864202256, 1006632960, 1149063664]),
        (
            Forward,
            &[36, 1976151680, 1139445628, 1710526337, 2013265917, 302739576, 873820285, 37114233],
        ),
    ];
    for (operation, wanted) in counting {
        let input = (1..=wanted.len() as u32).map(BabyBear::new).collect();
        let wanted: Vec<_> = wanted.iter().copied().map(BabyBear::new).collect();
        ensure_same_words(
            operation.name(),
            &run(operation, wanted.len().ilog2(), input)?,
            &wanted,
        )?;
    }
    for (log_len, hashes) in (1..).zip(SMALL_NTT_HASHES) {
        for (operation, wanted) in [Forward, Inverse].into_iter().zip(hashes) {
            let input = (1..=3 << log_len).map(|exponent| BabyBear::new(7).power(exponent));
            let found = sha256_of_values(&run(operation, log_len, input.collect())?);
            ensure!(found.starts_with(wanted), "{operation:?} of 2^{log_len} hashes to {found}");
        }
    }
    Ok(())
}

/// A table made for one root must never serve another.
fn two_roots(rig: &Rig) -> Result<()> {
    let stream = rig.device()?.stream();
    let coefficients = random_elements::<Bn254Fr>(rig.seed(), 64);
    let roots = [Bn254Fr::TOP_ROOT, Bn254Fr::from_limbs(&HALO2_ROOT)];
    let values = roots.map(|top_root| {
        let root = top_root.power(1 << (Bn254Fr::ADICITY - 6));
        (0..64).map(|k| oracle::value_at(&coefficients, root.power(k))).collect::<Vec<_>>()
    });
    ensure!(values[0] != values[1], "the roots do not differ at this length");
    for turn in [0, 1, 0, 1] {
        let mut buffer = stream.upload(&coefficients)?;
        let data = MatrixMut::column_major(&mut buffer, 64, 1)?;
        apply(&stream, Forward, None, data, &NttOptions::new().top_root(roots[turn]))?;
        ensure_same_words("the output", &stream.download(&buffer)?, &values[turn])?;
    }
    Ok(())
}
