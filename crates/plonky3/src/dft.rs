use std::marker::PhantomData;

use p3_dft::{Layout, TwoAdicSubgroupDft};
use p3_field::BasedVectorSpace;
use p3_matrix::Matrix as _;
use p3_matrix::bitrev::{BitReversedMatrixView, BitReversibleMatrix};
use p3_matrix::dense::{RowMajorMatrix, RowMajorMatrixViewMut};
use provium::prelude::*;
use provium::{Device, MatrixMut, NttOptions, Order, Result};

use crate::Plonky3Field;
use crate::dense::{log_lde_rows, view, view_mut, zeros};

/// Plonky3's [`TwoAdicSubgroupDft`] on a Provium [`Device`].
///
/// It works on Plonky3's own vectors, which a GPU uploads and downloads once for each call. Batches
/// come back as bit-reversed views, which the commitment scheme unwraps for free. Any number of
/// threads may call it at once, rayon's workers included: each call has a stream of its own.
///
/// # Panics
///
/// Plonky3's trait cannot return an error, so every method panics with the
/// [`Error`](provium::Error)'s message: on a height that is no power of two or is too large for the
/// field, on a zero shift, when memory runs out, and when the device fails. It never moves to the
/// CPU. On a [dry run](provium::Backend::dry_run) it computes nothing, so only the shapes of its
/// results count.
///
/// A caller that catches the panic can go on using the `Dft`, unless the device failed: then every
/// later call panics too.
#[derive(Clone, Debug)]
pub struct Dft<F> {
    device: Device,
    field: PhantomData<F>,
}

impl<F> Dft<F> {
    /// Transforms on `device`.
    pub fn new(device: Device) -> Self {
        Self { device, field: PhantomData }
    }

    /// The device, which says what backend it is and why.
    pub fn device(&self) -> &Device {
        &self.device
    }
}

impl<F> Default for Dft<F> {
    /// Transforms on [`Device::new`], which the environment variable `PROVIUM_BACKEND` can choose.
    ///
    /// # Panics
    ///
    /// That backend cannot be opened. To handle this, open it and call [`Dft::new`].
    fn default() -> Self {
        Self::new(or_panic(Device::new))
    }
}

impl<F: Plonky3Field> Dft<F> {
    fn forward(&self, mut matrix: RowMajorMatrix<F>, shift: F, order: Order) -> RowMajorMatrix<F> {
        or_panic(|| {
            let stream = self.device.new_stream()?;
            self.device.ntt(&stream, view_mut(&mut matrix)?, &options(shift, order))
        });
        matrix
    }

    fn extend(
        &self,
        matrix: RowMajorMatrix<F>,
        added_bits: usize,
        shift: F,
        order: Order,
    ) -> RowMajorMatrix<F> {
        or_panic(|| {
            let input = view(&matrix)?;
            let mut extended = zeros(log_lde_rows::<F>(input.rows(), added_bits)?, matrix.width)?;
            let stream = self.device.new_stream()?;
            self.device.lde(&stream, input, view_mut(&mut extended)?, &options(shift, order))?;
            Ok(extended)
        })
    }

    /// The bit-reversed values of `coefficients` on a coset that is 2^`added_bits` times as large.
    fn forward_padded(
        &self,
        coefficients: RowMajorMatrix<F>,
        added_bits: usize,
        shift: F,
    ) -> Result<RowMajorMatrix<F>> {
        let log_rows = log_lde_rows::<F>(coefficients.height(), added_bits)?;
        let mut values = zeros(log_rows, coefficients.width)?;
        if self.device.as_cpu().is_some() {
            values.values[..coefficients.values.len()].copy_from_slice(&coefficients.values);
            return Ok(self.forward(values, shift, Order::BitReversed));
        }
        // The padding is made on the GPU, so that it does not cross the bus.
        let stream = self.device.new_stream()?;
        let mut padded = stream.zeros::<F::Native>(values.values.len())?;
        let known = F::as_native(&coefficients.values);
        stream.copy(known, padded.slice_mut(..known.len())?)?;
        let data = MatrixMut::row_major(&mut padded, values.height(), values.width)?;
        self.device.ntt(&stream, data, &options(shift, Order::BitReversed))?;
        stream.copy(&padded, F::as_native_mut(&mut values.values))?;
        Ok(values)
    }
}

/// The methods that return plain vectors and matrices ask the device for natural order. Their
/// defaults would reverse the bits on the host.
impl<F: Plonky3Field> TwoAdicSubgroupDft<F> for Dft<F> {
    type Evaluations = BitReversedMatrixView<RowMajorMatrix<F>>;

    fn dft(&self, vec: Vec<F>) -> Vec<F> {
        self.coset_dft(vec, F::ONE)
    }

    fn dft_batch(&self, mat: RowMajorMatrix<F>) -> Self::Evaluations {
        self.coset_dft_batch(mat, F::ONE)
    }

    fn coset_dft(&self, vec: Vec<F>, shift: F) -> Vec<F> {
        self.forward(RowMajorMatrix::new_col(vec), shift, Order::Natural).values
    }

    fn coset_dft_batch(&self, mat: RowMajorMatrix<F>, shift: F) -> Self::Evaluations {
        self.forward(mat, shift, Order::BitReversed).bit_reverse_rows()
    }

    fn idft_batch(&self, mat: RowMajorMatrix<F>) -> RowMajorMatrix<F> {
        self.coset_idft_batch(mat, F::ONE)
    }

    fn coset_idft_batch(&self, mut mat: RowMajorMatrix<F>, shift: F) -> RowMajorMatrix<F> {
        or_panic(|| {
            let stream = self.device.new_stream()?;
            self.device.intt(&stream, view_mut(&mut mat)?, &options(shift, Order::Natural))
        });
        mat
    }

    fn lde(&self, vec: Vec<F>, added_bits: usize) -> Vec<F> {
        self.coset_lde(vec, added_bits, F::ONE)
    }

    fn coset_lde(&self, vec: Vec<F>, added_bits: usize, shift: F) -> Vec<F> {
        self.extend(RowMajorMatrix::new_col(vec), added_bits, shift, Order::Natural).values
    }

    fn coset_lde_batch(
        &self,
        mat: RowMajorMatrix<F>,
        added_bits: usize,
        shift: F,
    ) -> Self::Evaluations {
        self.extend(mat, added_bits, shift, Order::BitReversed).bit_reverse_rows()
    }

    /// `transform` runs on the host, so the coefficients make a round trip of their own.
    fn coset_lde_batch_with_transform<T>(
        &self,
        mat: RowMajorMatrix<F>,
        added_bits: usize,
        shift: F,
        transform: T,
    ) -> Self::Evaluations
    where
        T: FnOnce(&mut RowMajorMatrixViewMut<'_, F>, Layout),
    {
        let mut coefficients = self.idft_batch(mat);
        transform(&mut coefficients.as_view_mut(), Layout::Natural);
        or_panic(|| self.forward_padded(coefficients, added_bits, shift)).bit_reverse_rows()
    }

    fn dft_algebra_batch<V: BasedVectorSpace<F> + Clone + Send + Sync>(
        &self,
        mat: RowMajorMatrix<V>,
    ) -> RowMajorMatrix<V> {
        self.coset_dft_algebra_batch(mat, F::ONE)
    }

    fn coset_dft_algebra_batch<V: BasedVectorSpace<F> + Clone + Send + Sync>(
        &self,
        mat: RowMajorMatrix<V>,
        shift: F,
    ) -> RowMajorMatrix<V> {
        by_coordinates(mat, |base| self.forward(base, shift, Order::Natural))
    }

    fn lde_algebra_batch<V: BasedVectorSpace<F> + Clone + Send + Sync>(
        &self,
        mat: RowMajorMatrix<V>,
        added_bits: usize,
    ) -> RowMajorMatrix<V> {
        self.coset_lde_algebra_batch(mat, added_bits, F::ONE)
    }

    fn coset_lde_algebra_batch<V: BasedVectorSpace<F> + Clone + Send + Sync>(
        &self,
        mat: RowMajorMatrix<V>,
        added_bits: usize,
        shift: F,
    ) -> RowMajorMatrix<V> {
        by_coordinates(mat, |base| self.extend(base, added_bits, shift, Order::Natural))
    }
}

fn or_panic<T>(work: impl FnOnce() -> Result<T>) -> T {
    work().unwrap_or_else(|error| panic!("provium_plonky3::Dft: {error}"))
}

fn options<F: Plonky3Field>(shift: F, order: Order) -> NttOptions<F::Native> {
    NttOptions::new().shift(shift.to_native()).output_order(order)
}

/// Applies a linear map of columns to each coordinate of a vector space's elements.
fn by_coordinates<F: Plonky3Field, V: BasedVectorSpace<F> + Clone + Send + Sync>(
    matrix: RowMajorMatrix<V>,
    map: impl FnOnce(RowMajorMatrix<F>) -> RowMajorMatrix<F>,
) -> RowMajorMatrix<V> {
    let width = matrix.width;
    let base = RowMajorMatrix::new(V::flatten_to_base(matrix.values), width * V::DIMENSION);
    RowMajorMatrix::new(V::reconstitute_from_base(map(base).values), width)
}
