use anyhow::Result;
use provium_core::{NttField, Operand, VectorBackend};
use rayon::prelude::*;

use super::round::{Round, canonical};
use crate::ensure_same_words;

pub(super) fn fill<F: NttField, B: VectorBackend<F>>(round: &mut Round<'_, B>) -> Result<()> {
    let value = round.scalar::<F>();
    let mut output = round.output(round.len)?;
    round.backend.fill(round.stream, value, output.view())?;
    output.expect("fill", &vec![canonical(value); round.len])
}

/// A method and its `_into` form a round, or all of them if the vectors are short.
pub(super) fn element_wise<F: NttField, B: VectorBackend<F>>(
    round: &mut Round<'_, B>,
) -> Result<()> {
    let methods = if round.len < 300 { 0..7 } else { round.turn % 7..round.turn % 7 + 1 };
    methods.into_iter().try_for_each(|method| one_method::<F, B>(round, method))
}

fn one_method<F: NttField, B: VectorBackend<F>>(
    round: &mut Round<'_, B>,
    method: usize,
) -> Result<()> {
    let &mut Round { backend, stream, len, .. } = round;
    let scalars = [(); 3].map(|()| (round.below(3) == 0).then(|| round.scalar::<F>()));
    let [xs, aa, ys] = scalars.map(|it| it.map_or_else(|| round.elements(len), |it| vec![it; len]));
    let mut held = [round.hold(&xs)?, round.hold(&aa)?, round.hold(&ys)?];
    let mut views = held.iter_mut().map(|held| Operand::from(held.view()));
    let [x, a, y] = scalars.map(|scalar| {
        let vector = views.next().expect("there are three");
        scalar.map_or(vector, Operand::from)
    });
    let mut data = round.hold(&xs)?;
    let mut output = round.output(len)?;
    macro_rules! both {
        ($name:ident, $into:ident, $($other:ident),+ => $formula:expr) => {{
            backend.$name(stream, data.view(), $($other),+)?;
            backend.$into(stream, x, $($other,)+ output.view())?;
            (stringify!($name), $formula)
        }};
    }
    let (name, formula): (_, fn(F, F, F) -> F) = match method {
        0 => both!(add, add_into, y => |x, _, y| x + y),
        1 => both!(sub, sub_into, y => |x, _, y| x - y),
        2 => both!(mul, mul_into, y => |x, _, y| x * y),
        3 => both!(mul_add, mul_add_into, a, y => |x, a, y| a * x + y),
        4 => both!(mul_sub, mul_sub_into, a, y => |x, a, y| a * x - y),
        5 => both!(add_product, add_product_into, a, y => |x, a, y| x + a * y),
        _ => both!(sub_product, sub_product_into, a, y => |x, a, y| x - a * y),
    };
    let wanted: Vec<_> = (0..len).map(|i| formula(xs[i], aa[i], ys[i])).collect();
    data.expect(name, &wanted)?;
    output.expect(&format!("{name}_into"), &wanted)
}

pub(super) fn invert<F: NttField, B: VectorBackend<F>>(round: &mut Round<'_, B>) -> Result<()> {
    let mut input = round.elements::<F>(round.len);
    input.iter_mut().step_by(3 + round.below(40)).skip(1).for_each(|slot| *slot = F::zero());
    let mut data = round.hold(&input)?;
    let mut output = round.output(round.len)?;
    round.backend.invert_into(round.stream, data.view(), output.view())?;
    round.backend.invert(round.stream, data.view())?;
    let wanted: Vec<_> = input.par_iter().map(|x| x.reciprocal().unwrap_or(F::zero())).collect();
    data.expect("invert", &wanted)?;
    output.expect("invert_into", &wanted)
}

pub(super) fn geometric<F: NttField>(first: F, ratio: F) -> impl Iterator<Item = F> {
    std::iter::successors(Some(canonical(first)), move |&power| Some(power * ratio))
}

pub(super) fn powers<F: NttField, B: VectorBackend<F>>(round: &mut Round<'_, B>) -> Result<()> {
    let &mut Round { backend, stream, len, .. } = round;
    let first = round.scalar();
    let ratio = round.scalar();
    let input = round.elements::<F>(len);
    let mut data = round.hold(&input)?;
    let mut powers = round.output(len)?;
    let mut output = round.output(len)?;
    backend.powers(stream, first, ratio, powers.view())?;
    backend.mul_powers_into(stream, data.view(), first, ratio, output.view())?;
    backend.mul_powers(stream, data.view(), first, ratio)?;
    let mut wanted: Vec<_> = geometric(first, ratio).take(len).collect();
    powers.expect("powers", &wanted)?;
    wanted.iter_mut().zip(input).for_each(|(power, x)| *power *= x);
    data.expect("mul_powers", &wanted)?;
    output.expect("mul_powers_into", &wanted)
}

fn dot<F: NttField>(xs: &[F], ys: impl Iterator<Item = F>) -> F {
    xs.iter().zip(ys).fold(F::zero(), |sum, (&x, y)| sum + x * y)
}

pub(super) fn reductions<F: NttField, B: VectorBackend<F>>(round: &mut Round<'_, B>) -> Result<()> {
    let &mut Round { backend, stream, len, .. } = round;
    let xs = round.elements::<F>(len);
    let ys = round.elements(len);
    let point = round.scalar();
    let mut x = round.hold(&xs)?;
    let mut y = round.hold(&ys)?;
    let mut output = round.output(3)?;
    let found = [
        backend.sum(stream, x.view())?,
        backend.inner_product(stream, x.view(), y.view())?,
        backend.evaluate(stream, x.view(), point)?,
    ];
    backend.sum_into(stream, x.view(), output.view().slice(..1)?)?;
    backend.inner_product_into(stream, x.view(), y.view(), output.view().slice(1..2)?)?;
    backend.evaluate_into(stream, x.view(), point, output.view().slice(2..)?)?;
    let wanted = [
        dot(&xs, std::iter::repeat(F::one())),
        dot(&xs, ys.into_iter()),
        dot(&xs, geometric(F::one(), point)),
    ];
    ensure_same_words("the list of the sum, inner product and value", &found, &wanted)?;
    output.expect("the output of the sum, inner product and value", &wanted)
}

/// Divides a product of X − z that has been multiplied out, with a remainder added.
pub(super) fn divide<F: NttField, B: VectorBackend<F>>(round: &mut Round<'_, B>) -> Result<()> {
    let len = round.len;
    let point = round.scalar::<F>();
    let wanted: Vec<F> = round.elements(len).into_iter().map(canonical).collect();
    let coefficient = |i: usize| wanted[i] - wanted.get(i + 1).map_or(F::zero(), |&q| q * point);
    let input: Vec<_> = (0..len).map(coefficient).collect();
    let mut data = round.hold(&input)?;
    let mut output = round.output(len)?;
    round.backend.divide_by_linear_into(round.stream, data.view(), point, output.view())?;
    round.backend.divide_by_linear(round.stream, data.view(), point)?;
    data.expect("divide_by_linear", &wanted)?;
    output.expect("divide_by_linear_into", &wanted)
}
