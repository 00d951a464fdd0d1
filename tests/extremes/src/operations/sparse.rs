//! Sparse matrices.

use provium::NttField;
use provium::prelude::*;

use crate::harness::Case;

pub fn sparse_products(case: &Case<'_>) -> Option<()> {
    with_field!(case, product)
}

fn product<F: NttField>(case: &Case<'_>) -> Option<()> {
    let device = &case.device;
    let stream = &case.stream;
    let columns = case.count();
    // Rows without terms take no memory of the caller's, however many they are.
    const NO_TERMS: &[[(provium::KoalaBear, usize); 0]] = &[[]; usize::MAX];
    let count = case.pick(&[1 << 23, (1 << 30) + 1, 1 << 32, usize::MAX]);
    if case.once_in(8) && (count > 1 << 30 || !case.target.is_dry()) {
        case.check("upload_sparse without terms", &count, count <= 1 << 30, || {
            device.upload_sparse(stream, &NO_TERMS[..count], 1)
        });
    }
    // Nor do rows that are all the same one.
    if case.once_in(16) && !case.target.is_dry() {
        let row = Vec::from_iter(std::iter::repeat_n((F::one(), 0), 1 << 15));
        let count = case.pick(&[1 << 16, (1 << 16) + 1]);
        let rows = vec![&row[..]; count];
        case.check("upload_sparse of one row", &count, count == 1 << 16, || {
            device.upload_sparse(stream, &rows, 1)
        });
    }

    let column = || if case.once_in(500) { case.like(columns) } else { case.below(columns.max(1)) };
    let term = |_| (case.element_like(case.pick(&[F::one(), -F::one()])), column());
    let row = |_| (0..case.pick(&[0, 1, 2, 16, 17, 257])).map(term).collect::<Vec<_>>();
    let rows: Vec<_> = (0..case.below(5)).map(row).collect();
    let last = rows.iter().flatten().map(|&(_, column)| column).max();
    let input = (F::NAME, rows.len(), columns, last);
    let is_valid = last < Some(columns);
    let matrix = case.check("upload_sparse", &input, is_valid && columns <= 1 << 30, || {
        device.upload_sparse(stream, &Vec::from_iter(rows.iter().map(Vec::as_slice)), columns)
    })?;
    let (x, mut y) = (case.vector(case.like(columns))?, case.vector(case.like(rows.len()))?);
    let lengths = (y.len(), x.len());
    case.check("multiply_sparse", &(input, lengths), lengths == (rows.len(), columns), || {
        device.multiply_sparse(stream, &matrix, x.read(), y.write())
    })
}
