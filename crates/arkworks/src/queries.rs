//! The bases of a proving key on a device.

use ark_ec::short_weierstrass::Affine;
use ark_groth16::ProvingKey;
use provium::__private::Multiples;
use provium::prelude::*;
use provium::{Bases, DeviceStream, ErrorKind, MsmCurve, MsmOptions, Result};
use rayon::prelude::*;

use crate::{Curve, ProverOptions};

#[derive(Debug)]
pub struct Queries<E: Curve> {
    pub a: Bases<E::G1Config>,
    pub b_g1: Bases<E::G1Config>,
    pub b_g2: Bases<E::G2Config>,
    /// L and then H. Only their total is needed, and one MSM is faster than two.
    pub l_and_h: Bases<E::G1Config>,
}

impl<E: Curve> Queries<E> {
    /// The queries share the memory for precomputation by their sizes. While that leaves no room for
    /// all of them and for `working_bytes`, they get half as much.
    pub fn upload(
        stream: &DeviceStream,
        key: &ProvingKey<E>,
        options: &ProverOptions,
        working_bytes: usize,
    ) -> Result<Self> {
        let l_and_h: Vec<_> = key.l_query.par_iter().chain(&key.h_query).copied().collect();
        let with_copies = |copies| {
            Ok(Self {
                b_g2: upload(stream, &key.b_g2_query, copies)?,
                l_and_h: upload(stream, &l_and_h, copies)?,
                a: upload(stream, &key.a_query, copies)?,
                b_g1: upload(stream, &key.b_g1_query, copies)?,
            })
        };
        let in_g1 = [&key.a_query, &key.b_g1_query, &l_and_h];
        let bytes_in_g1: usize = in_g1.iter().map(|query| size_of_val(&query[..])).sum();
        let bytes = bytes_in_g1 + size_of_val(&key.b_g2_query[..]);
        let mut copies = (options.max_key_bytes / bytes).min(Multiples::MAX_COPIES as usize);
        while copies > 1 {
            let room = stream.zeros_with_label::<u8>(working_bytes, "groth16 reserve");
            match room.and_then(|_held| with_copies(copies)) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory => copies /= 2,
                outcome => return outcome,
            }
        }
        with_copies(1)
    }
}

fn upload<C: MsmCurve>(
    stream: &DeviceStream,
    points: &[Affine<C>],
    copies: usize,
) -> Result<Bases<C>> {
    let options = MsmOptions::new().precompute(copies * size_of_val(points));
    stream.backend().upload_bases(stream, points, &options)
}
