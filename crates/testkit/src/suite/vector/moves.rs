use anyhow::Result;
use provium_core::{Element, NttField, SliceMut, VectorBackend};

use super::round::{Round, canonical};

pub(super) fn gather<F: NttField, B: VectorBackend<F>>(round: &mut Round<'_, B>) -> Result<()> {
    let len = round.len;
    let count = round.below(2 * round.len + 2);
    let input = round.elements::<F>(if round.turn % 8 == 3 { 0 } else { count });
    let end = input.len() as u32;
    let index = |_| match round.below(16) {
        past @ ..3 => [end, 1 << 31, u32::MAX][past],
        _ => round.below(count + 1) as u32,
    };
    let indices: Vec<_> = (0..len).map(index).collect();
    let mut from = round.hold(&input)?;
    let mut at = round.hold(&indices)?;
    let mut output = round.output(len)?;
    round.backend.gather(round.stream, from.view(), at.view(), output.view())?;
    let element = |&index: &u32| input.get(index as usize).map_or(F::zero(), |&x| canonical(x));
    output.expect("gather", &indices.iter().map(element).collect::<Vec<_>>())
}

pub(super) fn scatter<F: NttField, B: VectorBackend<F>>(round: &mut Round<'_, B>) -> Result<()> {
    let stride = [1, 2, 3, 8, 33, usize::MAX][round.below(6)];
    let count = round.len.div_ceil(stride).saturating_sub(round.below(2));
    let input = round.elements::<F>(count);
    let mut wanted = round.elements::<F>(round.len);
    let mut from = round.hold(&input)?;
    let mut output = round.hold(&wanted)?;
    round.backend.scatter_strided(round.stream, from.view(), stride, output.view())?;
    wanted.iter_mut().step_by(stride).zip(input).for_each(|(slot, x)| *slot = canonical(x));
    output.expect("scatter_strided", &wanted)
}

pub(super) fn unpack_bits<F: NttField, B: VectorBackend<F>>(
    round: &mut Round<'_, B>,
) -> Result<()> {
    let count = round.len.div_ceil(8) + round.below(2);
    let bytes: Vec<_> = (0..count).map(|_| round.random.draw() as u8).collect();
    let mut bits = round.hold(&bytes)?;
    let mut output = round.output(round.len)?;
    round.backend.unpack_bits(round.stream, bits.view(), output.view())?;
    let all = bytes.iter().flat_map(|&byte| (0..8).map(move |bit| u64::from(byte) >> bit & 1));
    let values = [F::zero(), F::one()];
    let wanted: Vec<_> = all.take(round.len).map(|bit| values[bit as usize]).collect();
    output.expect("unpack_bits", &wanted)
}

/// The integers, or the elements, that are stored as these limbs.
pub(super) fn from_limbs<T: Element + Default>(limbs: &[[u64; 4]]) -> Result<Vec<T>> {
    let mut integers = vec![T::default(); limbs.len()];
    let bytes = SliceMut::from(&mut integers).into_bytes().into_host()?;
    for (integer, limbs) in bytes.chunks_mut(size_of::<T>()).zip(limbs) {
        integer.copy_from_slice(&limbs.map(u64::to_le_bytes).as_flattened()[..size_of::<T>()]);
    }
    Ok(integers)
}

/// The limbs of 0, p − 1, p, p + 1 and the largest integer.
pub(super) fn edge_limbs<F: NttField>() -> [[u64; 4]; 5] {
    let [low, second, third, top] = (-F::one()).to_limbs();
    let near = |more| [low + more, second, third, top];
    [[0; 4], near(0), near(1), near(2), [u64::MAX; 4]]
}

pub(super) fn integers<F: NttField, B: VectorBackend<F>>(round: &mut Round<'_, B>) -> Result<()> {
    let &mut Round { backend, stream, len, .. } = round;
    let edges = edge_limbs::<F>();
    let pick =
        |_| edges.get(round.below(20)).copied().unwrap_or([(); 4].map(|()| round.random.draw()));
    let limbs: Vec<_> = (0..len).map(pick).collect();
    let mut integers = round.hold(&from_limbs(&limbs)?)?;
    let mut output = round.output::<F>(len)?;
    backend.convert_from_integers(stream, integers.view(), output.view())?;
    let residue = |limbs: &[u64; 4]| match size_of::<F>() {
        4 => F::from(limbs[0] & u64::from(u32::MAX)),
        bytes => F::from_limbs(&limbs[..bytes / 8]),
    };
    output.expect("convert_from_integers", &limbs.iter().map(residue).collect::<Vec<_>>())?;

    let input = round.elements::<F>(len);
    backend.convert_to_integers(stream, round.hold(&input)?.view(), integers.view())?;
    let values: Vec<_> = input.into_iter().map(F::to_limbs).collect();
    integers.expect("convert_to_integers", &from_limbs(&values)?)
}
