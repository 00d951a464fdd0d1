use provium::prelude::*;
use provium::{BabyBear, Device, Matrix, MatrixMut, NttOptions, Order};

fn main() -> provium::Result<()> {
    let device = Device::new()?; // CUDA if it is compiled in and works, otherwise the CPU
    let stream = device.stream();
    let (rows, columns) = (1 << 10, 8);

    let trace = stream.upload(&vec![BabyBear::new(1); rows * columns])?;
    let mut extended = stream.zeros(2 * rows * columns)?;
    device.lde(
        &stream,
        Matrix::row_major(&trace, rows, columns)?,
        MatrixMut::row_major(&mut extended, 2 * rows, columns)?,
        &NttOptions::new().shift(BabyBear::COSET_SHIFT).output_order(Order::BitReversed),
    )?;
    assert_eq!(stream.download(&extended)?[0], BabyBear::new(1));
    Ok(())
}
