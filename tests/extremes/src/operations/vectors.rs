//! Scans, vectors, sorting and permutation polynomials.

use provium::prelude::*;
use provium::{KoalaBear, NttField, Prefix, Product, SepticPoint, Sum};

use crate::harness::{Case, modulus_of};

pub fn scans(case: &Case<'_>) -> Option<()> {
    if !case.once_in(4) {
        return with_field!(case, scan);
    }
    let len = if case.target.is_dry() { case.len() } else { case.tiny() };
    let mut points = case.operand::<SepticPoint>(len, &modulus_of::<KoalaBear>())?;
    case.check("a scan of points", &len, true, || {
        case.device.scan(&case.stream, points.write(), Sum, Prefix::Inclusive)
    })
}

fn scan<F: NttField>(case: &Case<'_>) -> Option<()> {
    let device = &case.device;
    let stream = &case.stream;
    let len = case.len();
    let mut x = case.vector::<F>(len)?;
    let prefix = case.pick(&[Prefix::Inclusive, Prefix::Exclusive]);
    case.check("scan", &(F::NAME, len), true, || device.scan(stream, x.write(), Product, prefix));
    let mut y = case.vector::<F>(case.like(len))?;
    case.check("scan_into", &(&x, y.len()), y.len() == len, || {
        device.scan_into(stream, x.read(), y.write(), Sum, prefix)
    })
}

pub fn arithmetic(case: &Case<'_>) -> Option<()> {
    with_field!(case, compute)
}

fn compute<F: NttField>(case: &Case<'_>) -> Option<()> {
    let device = &case.device;
    let stream = &case.stream;
    let len = case.len();
    let x = case.vector::<F>(len)?;
    let y = case.vector(case.like(len))?;
    let mut z = case.vector(len)?;
    let mut one = case.vector(case.like(1))?;
    let a = case.element::<F>();
    let b = case.element::<F>();
    let input = format!("{x:?}, {y:?}, {one:?}, {a} and {b}");
    let are_alike = y.len() == len;
    let x = x.read();
    let y = y.read();
    let is_one = one.len() == 1;
    macro_rules! calls {
        ($($is_valid:expr => $method:ident($($argument:expr),*);)*) => {$(
            case.check(stringify!($method), &input, $is_valid, || device.$method(stream, $($argument),*));
        )*};
    }
    calls! {
        true => fill(a, z.write());
        true => powers(a, b, z.write());
        true => mul_powers(z.write(), a, b);
        true => add(z.write(), a);
        true => sum(x);
        true => evaluate(x, a);
        true => divide_by_linear(z.write(), b);
        are_alike => sub(z.write(), y);
        are_alike => mul(z.write(), y);
        are_alike => mul_add(z.write(), a, y);
        are_alike => mul_sub(z.write(), y, x);
        are_alike => add_product(z.write(), y, b);
        are_alike => sub_product(z.write(), x, y);
        are_alike => add_into(x, y, z.write());
        are_alike => sub_into(a, y, z.write());
        are_alike => mul_into(y, b, z.write());
        are_alike => mul_add_into(y, x, a, z.write());
        are_alike => mul_sub_into(a, b, y, z.write());
        are_alike => add_product_into(x, y, x, z.write());
        are_alike => sub_product_into(y, a, x, z.write());
        are_alike => mul_powers_into(y, a, b, z.write());
        are_alike => divide_by_linear_into(y, a, z.write());
        are_alike => invert_into(y, z.write());
        true => invert(z.write());
        are_alike => inner_product(x, y);
        is_one => sum_into(x, one.write());
        is_one => evaluate_into(y, b, one.write());
        is_one && are_alike => inner_product_into(x, y, one.write());
    }
    Some(())
}

pub fn moves(case: &Case<'_>) -> Option<()> {
    with_field!(case, move_elements)
}

fn move_elements<F: NttField>(case: &Case<'_>) -> Option<()> {
    let device = &case.device;
    let stream = &case.stream;
    let len = case.len();
    let input = case.vector::<F>(case.len())?;
    let mut output = case.vector::<F>(len)?;
    let count = input.len();
    if let Some(indices) = case.operand::<u32>(case.like(len), &(count as u32).to_le_bytes()) {
        case.check("gather", &(&input, &indices, len), indices.len() == len, || {
            device.gather(stream, input.read(), indices.read(), output.write())
        });
    }
    let stride = if case.once_in(2) { case.count() } else { case.like(len / count.max(1)) };
    let reaches = count == 0 || (count - 1).checked_mul(stride).is_some_and(|last| last < len);
    case.check("scatter_strided", &(&input, stride, len), stride > 0 && reaches, || {
        device.scatter_strided(stream, input.read(), stride, output.write())
    });
    if let Some(bits) = case.operand::<u8>(case.like(len.div_ceil(8)), &[0x55]) {
        case.check("unpack_bits", &(&bits, F::NAME, len), bits.len() >= len.div_ceil(8), || {
            device.unpack_bits(stream, bits.read(), output.write())
        });
    }
    let mut integers = case.operand::<F::Integer>(case.like(len), &modulus_of::<F>())?;
    let lengths = (integers.len(), F::NAME, len);
    case.check("convert_from_integers", &lengths, lengths.0 == len, || {
        device.convert_from_integers(stream, integers.read(), output.write())
    });
    case.check("convert_to_integers", &lengths, lengths.0 == len, || {
        device.convert_to_integers(stream, output.read(), integers.write())
    })
}

pub fn sorts(case: &Case<'_>) -> Option<()> {
    let device = &case.device;
    let stream = &case.stream;
    let len = case.len();
    let mut keys = case.operand(len, &[0, 0, 0, 0x80])?;
    let is_short = len < 1 << 32;
    case.check("sort", &len, is_short, || device.sort(stream, keys.write()));
    let mut values = case.operand(case.like(len), &[1])?;
    case.check("sort_pairs", &(len, values.len()), is_short && values.len() == len, || {
        device.sort_pairs(stream, keys.write(), values.write())
    })
}

pub fn permutations(case: &Case<'_>) -> Option<()> {
    with_field!(case, permutation)
}

fn permutation<F: NttField>(case: &Case<'_>) -> Option<()> {
    let (rows, columns) = case.shape();
    let layout = case.layout();
    let variables = case.cells::<u32>((rows, columns), layout, &[1, 0, 0, 0])?;
    let output_layout = if case.once_in(8) { case.layout() } else { layout };
    let mut output = case.matrix::<F>(case.shape_like((rows, columns)), output_layout)?;
    let cosets = case.vector::<F>(case.like(columns)).or_else(|| case.vector(0))?;
    let root = case.element_like(F::TOP_ROOT);
    let is_small = rows.is_power_of_two() && rows.ilog2() <= F::ADICITY && rows * columns < 1 << 32;
    let is_valid = output.shape == (rows, columns)
        && (layout == output_layout || columns <= 1)
        && cosets.len() == columns
        && root.power(1 << (F::ADICITY - 1)) == -F::one()
        && (is_small || output.is_empty());
    let input = format!("{variables:?}, {cosets:?} and {root} to {output:?}");
    case.check("permutation_polynomials", &input, is_valid, || {
        let variables = variables.read();
        let cosets = cosets.read();
        case.device.permutation_polynomials(&case.stream, variables, cosets, root, output.write())
    })
}
