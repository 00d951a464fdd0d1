//! From an assignment to the scalars of the H bases: the sparse products and the transforms.

use ark_relations::gr1cs::Matrix;
use provium::__private::EncodedMatrix;
use provium::prelude::*;
use provium::{
    DeviceStream, Error, ErrorKind, MatrixMut, NttField, NttOptions, Order, Result, Slice,
    SliceMut, SparseMatrix,
};

/// How a key's H bases were made.
#[derive(Clone, Copy, Debug)]
pub enum Reduction<F> {
    /// For the coefficients of (AB − C) / Z, which are one fewer than the domain's points.
    Libsnark,
    /// For the values of AB − C halfway between the domain's points, which are powers of this root
    /// of the highest order. The values of C on the domain are taken to be those of AB.
    Circom { top_root: F },
}

/// A circuit's matrices on the host.
#[derive(Clone, Copy)]
pub enum Matrices<'a, F> {
    Rows(&'a [Matrix<F>]),
    /// A and B of a `.zkey`.
    Encoded(&'a [EncodedMatrix<F>; 2]),
}

impl<F: NttField> Matrices<'_, F> {
    fn constraints(self) -> Result<usize> {
        let rows: Vec<_> = match self {
            Self::Rows(matrices) => matrices.iter().map(Vec::len).collect(),
            Self::Encoded(matrices) => matrices.iter().map(EncodedMatrix::rows).collect(),
        };
        if rows.iter().all(|&count| count == rows[0]) {
            return Ok(rows[0]);
        }
        let message = format!("groth16: the matrices differ in their numbers of rows: {rows:?}");
        Err(Error::invalid(message))
    }

    fn upload(self, stream: &DeviceStream, variables: usize) -> Result<Vec<SparseMatrix<F>>> {
        let upload_rows = |(matrix, name): (&Matrix<F>, char)| {
            stream.backend().upload_sparse(stream, matrix, variables).map_err(|error| {
                match error.kind() {
                    ErrorKind::InvalidInput => Error::invalid(format!(
                        "groth16: matrix {name} does not fit a key of {variables} variables: {error}"
                    )),
                    _ => error,
                }
            })
        };
        match self {
            Self::Rows(matrices) => matrices.iter().zip('A'..).map(upload_rows).collect(),
            Self::Encoded(matrices) => matrices.iter().map(|it| it.upload(stream)).collect(),
        }
    }
}

/// What a key says of its circuit.
#[derive(Clone, Copy)]
pub struct KeySizes {
    /// The number of public inputs, with the constant 1.
    pub instance: usize,
    pub variables: usize,
    pub h_bases: usize,
}

/// A circuit's matrices on a device.
#[derive(Debug)]
pub struct Quotient<F: NttField> {
    reduction: Reduction<F>,
    matrices: Vec<SparseMatrix<F>>,
    /// The number of public inputs, with the constant 1.
    instance: usize,
    domain: usize,
}

impl<F: NttField> Quotient<F> {
    pub fn upload(
        stream: &DeviceStream,
        reduction: Reduction<F>,
        matrices: Matrices<'_, F>,
        KeySizes { instance, variables, h_bases }: KeySizes,
    ) -> Result<Self> {
        let domain = reduction.domain(matrices.constraints()? + instance, h_bases)?;
        Ok(Self { reduction, matrices: matrices.upload(stream, variables)?, instance, domain })
    }

    /// The number of values that [`queue`](Self::queue) works in.
    pub fn working_len(&self) -> usize {
        3 * self.domain
    }

    /// Queues the work. `values` holds zeros, and afterwards starts with the scalars.
    ///
    /// Every transform goes between natural and bit-reversed order, since one from natural to
    /// natural order would take scratch memory, which would then have to be wiped.
    pub fn queue(
        &self,
        stream: &DeviceStream,
        assignment: Slice<'_, F>,
        mut values: SliceMut<'_, F>,
    ) -> Result<()> {
        let device = stream.backend();
        let n = self.domain;
        let constraints = self.matrices[0].rows();
        for (start, matrix) in (0..).step_by(n).zip(&self.matrices) {
            let column = values.reborrow().slice(start..start + constraints)?;
            device.multiply_sparse(stream, matrix, assignment, column)?;
        }
        // A has a further row for each instance variable, which holds just that variable.
        let further = values.reborrow().slice(constraints..constraints + self.instance)?;
        stream.copy(assignment.slice(..self.instance)?, further)?;

        let interpolate = |values: &mut SliceMut<'_, F>, columns, options: NttOptions<F>| {
            let data =
                MatrixMut::column_major(values.reborrow().slice(..columns * n)?, n, columns)?;
            device.intt(stream, data, &options.output_order(Order::BitReversed))
        };
        let evaluate = |values: &mut SliceMut<'_, F>, columns, options: NttOptions<F>| {
            let data =
                MatrixMut::column_major(values.reborrow().slice(..columns * n)?, n, columns)?;
            device.ntt(stream, data, &options.input_order(Order::BitReversed))
        };
        match self.reduction {
            // Interpolation is linear, so C need not go to the coset and back.
            Reduction::Libsnark => {
                let coset = NttOptions::new().shift(F::COSET_SHIFT);
                interpolate(&mut values, 3, NttOptions::new())?;
                evaluate(&mut values, 2, coset)?;
                let [a, b, _] = thirds(&mut values)?;
                device.mul(stream, a, b)?;
                interpolate(&mut values, 1, coset)?;
                let vanishing = F::COSET_SHIFT.power(n as u64) - F::one();
                let factor = vanishing.reciprocal().expect("the generator is outside the domain");
                let [mut a, _, c] = thirds(&mut values)?;
                device.sub(stream, a.reborrow(), c)?;
                device.mul(stream, a.reborrow(), factor)?;
                device.bit_reverse(stream, MatrixMut::column_major(a, n, 1)?)?;
            }
            Reduction::Circom { top_root } => {
                let [a, b, c] = thirds(&mut values)?;
                device.mul_into(stream, a, b, c)?;
                let options = NttOptions::new().top_root(top_root);
                let half_step = top_root.power(1 << (F::ADICITY - 1 - n.ilog2()));
                interpolate(&mut values, 3, options)?;
                evaluate(&mut values, 3, options.shift(half_step))?;
                let [a, b, c] = thirds(&mut values)?;
                device.mul_sub(stream, a, b, c)?;
            }
        }
        Ok(())
    }
}

fn thirds<'a, F: NttField>(values: &'a mut SliceMut<'_, F>) -> Result<[SliceMut<'a, F>; 3]> {
    let len = values.len() / 3;
    let (a, rest) = values.reborrow().split_at(len)?;
    let (b, c) = rest.split_at(len)?;
    Ok([a, b, c])
}

impl<F: NttField> Reduction<F> {
    /// The size of the domain for `rows` rows, if a key with `h_bases` is for it.
    fn domain(self, rows: usize, h_bases: usize) -> Result<usize> {
        let least = rows.next_power_of_two();
        let max_log = match self {
            Self::Libsnark => F::ADICITY,
            Self::Circom { .. } => F::ADICITY - 1,
        };
        if least.ilog2() > max_log {
            let message = format!("groth16: the circuit has {rows} rows; the limit is 2^{max_log}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let is_libsnark = h_bases + 1 == least;
        let is_circom = h_bases == least;
        let cause = match self {
            Self::Libsnark if is_libsnark => return Ok(least),
            Self::Libsnark if is_circom => "it is for circom's reduction; make it a circom::Key",
            // snarkjs gives a circuit of one row a domain of two.
            Self::Circom { .. } if is_circom || (rows == 1 && h_bases == 2) => return Ok(h_bases),
            Self::Circom { .. } if is_libsnark => "it is for the libsnark reduction, not circom's",
            _ => "it is for another circuit",
        };
        Err(Error::invalid(format!(
            "groth16: the circuit's domain has {least} points and the key has {h_bases} H bases, so \
             {cause}"
        )))
    }
}
