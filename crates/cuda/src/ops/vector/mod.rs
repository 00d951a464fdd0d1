//! Field vectors on the GPU. The headers in `kernels/cuda/vector` describe the methods.

mod field;
mod levels;
mod map;
mod permutation;
mod sort;
mod sweep;

use field::{Field, scalar};
use provium_core::hal::{Reduction, VectorJob, VectorTask};
use provium_core::{NttField, Result, VectorBackend};
use provium_kernels::vector::{self as kernel, Scalar};
use sweep::Sweeper;

use super::call::{Call, Use};
use super::fields;
use crate::{Cuda, CudaStream};

impl<F: NttField> VectorBackend<F> for Cuda {
    fn run_vector(&self, stream: &CudaStream, job: VectorJob<'_, F>) -> Result<()> {
        let call = Call::new(job.name(), self, stream)?;
        let field = Field::of::<F>();
        let sweeper = |len| Sweeper::new(call, field, len);
        match job.into_parts(call.owners())? {
            VectorTask::Map { formula, output } => map::formula(call, field, formula, output),
            VectorTask::Invert { input, output } => {
                levels::invert(call, field, output.len(), Use::pair(input, output))
            }
            VectorTask::Powers { first, ratio, output } => {
                let sweeper = sweeper(output.len()).with_powers(first, ratio);
                sweeper.powers(call, Use::write(output))
            }
            VectorTask::MulPowers { first, ratio, input, output } => {
                let sweeper = sweeper(output.len()).with_powers(first, ratio);
                sweeper.mul_powers(call, Use::pair(input, output))
            }
            VectorTask::Reduce { reduction, input, output } => {
                let sweeper = sweeper(input.len());
                let (name, sweeper, other) = match reduction {
                    Reduction::Sum => (kernel::SUM, sweeper, Use::Nothing),
                    Reduction::InnerProduct(other) => {
                        (kernel::INNER_PRODUCT, sweeper, Use::read(other))
                    }
                    Reduction::Evaluate(point) => {
                        (kernel::EVALUATE, sweeper.with_powers(F::one(), point), Use::Nothing)
                    }
                };
                sweeper.reduce(call, name, [Use::read(input), other, Use::write(output)])
            }
            VectorTask::Divide { point, input, output } => {
                let power = |exponent| scalar(point.power(exponent));
                levels::divide(call, field, output.len(), &power, Use::pair(input, output))
            }
            VectorTask::Gather { input, indices, output } => {
                let sizes = (output.len(), input.len());
                let uses = [Use::read(input), Use::read(indices), Use::write(output)];
                map::move_values(call, field, kernel::GATHER, sizes, uses)
            }
            VectorTask::Scatter { input, stride, output } => {
                let uses = [Use::read(input), Use::Nothing, Use::update(output)];
                map::move_values(call, field, kernel::SCATTER, (input.len(), stride), uses)
            }
            VectorTask::UnpackBits { bits, output } => {
                let sizes = (output.len(), 0);
                let uses = [Use::read(bits), Use::Nothing, Use::write(output)];
                map::move_values(call, field, kernel::UNPACK_BITS, sizes, uses)
            }
            // Products divide by Montgomery's radix R, so the stored words R² and 1 convert.
            VectorTask::FromIntegers { input, output } => {
                let radix = scalar(fields::montgomery_radix::<F>());
                map::scale(call, field, input.into_bytes(), radix, output.into_bytes())
            }
            VectorTask::ToIntegers { input, output } => {
                let word_one = Scalar([1, 0, 0, 0]);
                map::scale(call, field, input.into_bytes(), word_one, output.into_bytes())
            }
        }
    }
}
