//! Buffers, streams, transforms and vectors, with no proof system and no crate but `provium`.

use provium::prelude::*;
use provium::{
    BabyBear, BackendChoice, Bn254Fr, Config, Device, ErrorKind, Goldilocks, HostBuffer, Matrix,
    MatrixLayout, MatrixMut, NttBackend, NttField, NttOptions, Order, PinnedAllocator, Prefix,
    Product, Result, StreamRole,
};

const MAX_MEMORY: usize = 256 << 20;
const ROWS: usize = 16;
const COLUMNS: usize = 3;

/// Each column is a polynomial with `ROWS` coefficients.
fn coefficient<F: NttField>(row: usize, column: usize) -> F {
    F::from((row * row + 100 * column + 1) as u64)
}

/// The value of the polynomial `column` at point `k` of the coset of `len` points through `shift`.
fn value<F: NttField>(column: usize, shift: F, len: usize, k: usize) -> F {
    let root = F::root_of_unity(len.ilog2()).expect("every field has so short a domain");
    let point = shift * root.power(k as u64);
    (0..ROWS).map(|row| coefficient::<F>(row, column) * point.power(row as u64)).sum()
}

/// The matrix whose cells `cell` gives by row and column, as it lies in memory.
fn cells<F>(layout: MatrixLayout, rows: usize, cell: impl Fn(usize, usize) -> F) -> Vec<F> {
    let at = |i| match layout {
        MatrixLayout::RowMajor => cell(i / COLUMNS, i % COLUMNS),
        MatrixLayout::ColumnMajor => cell(i % rows, i / rows),
    };
    (0..rows * COLUMNS).map(at).collect()
}

/// Checks a transform, an extension and an inverse against the definition, on any backend.
fn transforms<F: NttField, B: NttBackend<F>>(backend: &B, layout: MatrixLayout) -> Result<()> {
    let stream = backend.stream();
    let coefficients = cells(layout, ROWS, coefficient::<F>);
    let mut data = stream.upload(&coefficients)?;

    backend.ntt(&stream, MatrixMut::new(&mut data, ROWS, COLUMNS, layout)?, &NttOptions::new())?;
    let values = cells(layout, ROWS, |k, column| value(column, F::one(), ROWS, k));
    assert_eq!(stream.download(&data)?, values);

    let (rows, shift) = (4 * ROWS, F::COSET_SHIFT);
    let mut extended = stream.zeros(rows * COLUMNS)?;
    backend.lde(
        &stream,
        Matrix::new(&data, ROWS, COLUMNS, layout)?,
        MatrixMut::new(&mut extended, rows, COLUMNS, layout)?,
        &NttOptions::new().shift(shift).output_order(Order::BitReversed),
    )?;
    let reversed = |row: usize| row.reverse_bits() >> (usize::BITS - rows.ilog2());
    let values = cells(layout, rows, |row, column| value(column, shift, rows, reversed(row)));
    assert_eq!(stream.download(&extended)?, values);

    backend.intt(&stream, MatrixMut::new(&mut data, ROWS, COLUMNS, layout)?, &NttOptions::new())?;
    assert_eq!(stream.download(&data)?, coefficients);
    Ok(())
}

/// Copies from and to pinned memory on one stream, and computes on another.
fn pipeline(device: &Device) -> Result<()> {
    let (copies, compute) = (device.stream_for(StreamRole::Upload), device.new_stream()?);
    let mut host = HostBuffer::<BabyBear, _>::zeros_in(ROWS, PinnedAllocator::default())?;
    host.write()?[0] = BabyBear::new(5);

    let mut column = copies.upload(&host)?;
    // Streams are ordered by the buffers that they share, so this wait only keeps the copy untimed.
    compute.wait_for(&copies.record()?)?;
    let start = compute.record()?;
    device.ntt(&compute, MatrixMut::column(&mut column), &NttOptions::new())?;
    let end = compute.record()?;
    copies.copy(&column, &mut host)?;

    assert_eq!(host.read()?, [BabyBear::new(5); ROWS]);
    end.wait()?;
    assert!(start.is_complete()?);
    println!("the transform took {:?}", end.duration_since(&start)?);
    Ok(())
}

fn vectors(device: &Device) -> Result<()> {
    let (stream, f) = (device.stream(), Goldilocks::new);
    let mut x = stream.upload(&[1, 2, 3, 4].map(f))?;
    let mut y = stream.zeros(4)?;

    device.powers(&stream, f(1), f(10), &mut y)?;
    assert_eq!(device.inner_product(&stream, &x, &y)?, f(4321));
    assert_eq!(device.evaluate(&stream, &x, f(10))?, f(4321));

    device.invert_into(&stream, &x, &mut y)?;
    device.mul(&stream, &mut y, &x)?;
    device.add_product(&stream, &mut x, f(2), &y)?;
    assert_eq!(stream.download(&x)?, [3, 4, 5, 6].map(f));

    device.scan(&stream, &mut x, Product, Prefix::Exclusive)?;
    assert_eq!(stream.download(x.slice(1..)?)?, [3, 12, 60].map(f));
    Ok(())
}

fn extend_zeros<B: NttBackend<BabyBear>>(backend: &B, rows: usize) -> Result<()> {
    let stream = backend.stream();
    let (input, mut output) = (stream.zeros(rows)?, stream.zeros(2 * rows)?);
    backend.lde(&stream, Matrix::column(&input), MatrixMut::column(&mut output), &NttOptions::new())
}

fn memory(device: &Device) -> Result<()> {
    let live = || device.allocator().stats().live;
    let before = live();
    let buffer = device.stream().zeros_with_label::<u32>(1 << 18, "scratch")?;
    assert!(live() >= before + (1 << 20));
    assert!(device.allocator().stats().blocks.iter().any(|block| block.label == "scratch"));
    drop(buffer);
    assert_eq!(live(), before);

    // A dry run tells the peak beforehand, and runs out of memory where the device would.
    let dry = device.dry_run()?;
    extend_zeros(&dry, 1 << 17)?;
    extend_zeros(device, 1 << 17)?;
    assert_eq!(dry.allocator().stats().peak, device.allocator().stats().peak);
    assert_eq!(extend_zeros(&dry, 1 << 25).unwrap_err().kind(), ErrorKind::OutOfMemory);
    Ok(())
}

fn errors(device: &Device) -> Result<()> {
    for rows in [12, MAX_MEMORY] {
        let error = extend_zeros(device, rows).unwrap_err();
        match error.kind() {
            ErrorKind::InvalidInput => assert_eq!(rows, 12),
            ErrorKind::OutOfMemory => assert!(error.bytes_needed() > error.bytes_free()),
            _ => return Err(error),
        }
        println!("refused: {error}");
    }
    extend_zeros(device, ROWS)
}

fn main() -> Result<()> {
    let device = Device::open(BackendChoice::Auto, &Config::new().max_memory(MAX_MEMORY))?;
    println!("{}: {}", device.name(), device.reason());
    assert_eq!(device.info().is_some(), device.name() == "cuda");

    for layout in [MatrixLayout::RowMajor, MatrixLayout::ColumnMajor] {
        transforms::<BabyBear, _>(&device, layout)?;
        transforms::<Bn254Fr, _>(&device, layout)?;
    }
    pipeline(&device)?;
    vectors(&device)?;
    memory(&device)?;
    errors(&device)?;
    device.synchronize()
}
