use anyhow::{Result, ensure};
use provium_core::{NttField, Slice, SliceMut, Stream, VectorBackend};

use super::moves::{edge_limbs, from_limbs};
use crate::suite::bad_input::stranger;
use crate::{Suite, ensure_invalid, ensure_same_words};

const LEN: usize = 16;

/// A call of each method that takes a vector, with `input` in each place where one can go.
fn with_input<F: NttField, B: VectorBackend<F>>(
    backend: &B,
    stream: &B::Stream,
    input: Slice<'_, F>,
    mut output: SliceMut<'_, F>,
) -> Vec<provium_core::Result<()>> {
    let one = F::one();
    let ones = [F::one(); LEN];
    let mut integers = [F::Integer::default(); LEN];
    vec![
        backend.add(stream, output.reborrow(), input),
        backend.mul_add(stream, output.reborrow(), input, one),
        backend.sub_product(stream, output.reborrow(), one, input),
        backend.mul_sub_into(stream, input, &ones, &ones, output.reborrow()),
        backend.invert_into(stream, input, output.reborrow()),
        backend.mul_powers_into(stream, input, one, one, output.reborrow()),
        backend.divide_by_linear_into(stream, input, one, output.reborrow()),
        backend.inner_product(stream, input, &ones).map(drop),
        backend.inner_product(stream, &ones, input).map(drop),
        backend.convert_to_integers(stream, input, &mut integers),
    ]
}

/// A call of each method that needs no other vector over `F`.
fn with_output<F: NttField, B: VectorBackend<F>>(
    backend: &B,
    stream: &B::Stream,
    mut output: SliceMut<'_, F>,
) -> Vec<provium_core::Result<()>> {
    let two = F::from(2);
    vec![
        backend.fill(stream, two, output.reborrow()),
        backend.mul(stream, output.reborrow(), two),
        backend.invert(stream, output.reborrow()),
        backend.powers(stream, two, two, output.reborrow()),
        backend.mul_powers(stream, output.reborrow(), two, two),
        backend.divide_by_linear(stream, output.reborrow(), two),
        backend.gather(stream, &[two], &[0; LEN], output.reborrow()),
        backend.scatter_strided(stream, &[two], 1, output.reborrow()),
        backend.unpack_bits(stream, &[0; LEN], output.reborrow()),
        backend.convert_from_integers(stream, &[F::Integer::default(); LEN], output.reborrow()),
        backend.evaluate(stream, output.as_slice(), two).map(drop),
        output.slice(..1).and_then(|output| backend.sum_into(stream, &[two], output)),
    ]
}

fn ensure_all_invalid(results: Vec<provium_core::Result<()>>, cause: &str) -> Result<()> {
    results.into_iter().try_for_each(|result| ensure_invalid(result, cause))
}

pub(super) fn lengths<F: NttField, B: VectorBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = &suite.backend.stream();
    let start = [F::from(9); 2 * LEN];
    let mut own = stream.upload(&start[..LEN])?;
    for len in [0, 1, LEN - 1, LEN + 1] {
        let results = with_input(backend, stream, start[..len].into(), (&mut own).into());
        ensure_all_invalid(results, &format!(" {len} "))?;
    }
    let integers = [F::Integer::default(); 3];
    ensure_invalid(backend.convert_from_integers(stream, &integers, &mut own), "has 3 elements")?;
    ensure_invalid(backend.gather(stream, &start, &[0; 3], &mut own), "has 3 elements")?;
    ensure_invalid(backend.unpack_bits(stream, &[0], &mut own), "only 1 bytes")?;
    ensure_invalid(backend.sum_into(stream, &start, &mut own), "16 elements instead of 1")?;
    ensure_invalid(backend.sum_into(stream, &start, own.slice_mut(..0)?), "0 elements instead")?;
    for (stride, cause) in [(0, "stride is zero"), (8, "output of 17"), (usize::MAX, "it has 16")] {
        ensure_invalid(backend.scatter_strided(stream, &start[..3], stride, &mut own), cause)?;
    }
    ensure_same_words("the buffer", &stream.download(&own)?, &start[..LEN])
}

pub(super) fn owners<F: NttField, B: VectorBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = &suite.backend.stream();
    let start = [F::from(9); LEN];
    let stranger = stranger()?;
    let cause = "a buffer belongs to another backend";
    let mut own = stream.upload(&start)?;
    let mut foreign = stranger.upload(&start)?;
    ensure_all_invalid(with_input(backend, stream, (&foreign).into(), (&mut own).into()), cause)?;
    ensure_all_invalid(with_output(backend, stream, (&mut foreign).into()), cause)?;
    let others = vec![
        backend.gather(stream, &foreign, &[0; LEN], &mut own),
        backend.gather(stream, &start, &stranger.zeros(LEN)?, &mut own),
        backend.scatter_strided(stream, &foreign, 1, &mut own),
        backend.unpack_bits(stream, &stranger.zeros(LEN)?, &mut own),
        backend.convert_from_integers(stream, &stranger.zeros(LEN)?, &mut own),
        backend.convert_to_integers(stream, &own, &mut stranger.zeros(LEN)?),
    ];
    ensure_all_invalid(others, cause)?;
    if let Ok(dry) = backend.dry_run() {
        let stream = &dry.stream();
        let mut on_host = start;
        ensure_all_invalid(with_output(backend, stream, (&mut own).into()), "stream belongs")?;
        for mut output in [SliceMut::from(&mut own), SliceMut::from(&mut on_host)] {
            let mut results = with_input(&dry, stream, (&start).into(), output.reborrow());
            results.extend(with_output(&dry, stream, output));
            results.into_iter().try_for_each(|result| result)?;
        }
        ensure!(on_host == start && dry.sum(stream, &own)?.is_zero(), "a dry run computed");
    }
    ensure_same_words("the buffer", &stream.download(&own)?, &start)
}

/// Words of p and above give no particular results, but every call must end well.
pub(super) fn unreduced<F: NttField, B: VectorBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = &suite.backend.stream();
    let mut output = stream.zeros(LEN)?;
    for limbs in edge_limbs::<F>() {
        let input = from_limbs::<F>(&[limbs; LEN])?;
        backend.invert_into(stream, &input[..1], output.slice_mut(..1)?)?;
        let results = with_input(backend, stream, (&input).into(), (&mut output).into());
        results.into_iter().try_for_each(|result| result)?;
    }
    Ok(stream.synchronize()?)
}
