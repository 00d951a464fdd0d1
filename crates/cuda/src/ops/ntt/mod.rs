//! Transforms on the card. `plan` splits one into passes, `tile` shapes each pass, `twiddles` finds
//! its tables, `launch` queues it all, and `recent` remembers the launches.

mod launch;
mod plan;
mod recent;
mod tile;
mod twiddles;

use provium_core::hal::{CheckedTransform, NttJob, Operation, Space, Transform};
use provium_core::{
    Backend, Error, ErrorKind, MatrixLayout, NttBackend, NttField, Result, Slice, SliceMut, Stream,
};
use provium_kernels::ntt::Tuning;

use launch::Schedule;
use plan::{Planner, Request};
pub(crate) use recent::RecentPlans;
use tile::Machine;
use twiddles::FieldTwiddles;

use super::operands::{check_stream, with_input, with_output};
use crate::{Cuda, CudaStream};

impl<F: NttField> NttBackend<F> for Cuda {
    fn run_ntt(&self, stream: &CudaStream, job: NttJob<'_, F>) -> Result<()> {
        check_stream("ntt", self, stream)?;
        let (transform, input, output) = job.into_parts(&self.context().lineage)?;
        if transform.is_identity() {
            return input.map_or(Ok(()), |input| stream.copy(input, output));
        }
        if output.region().space() == Space::Host && transform.operation != Operation::Extend {
            // One buffer serves as both input and output.
            let mut data = stream.upload(input.unwrap_or(output.as_slice()))?;
            self.transform(stream, &transform, None, (&mut data).into())?;
            return stream.copy(&data, output);
        }
        let Some(input) = input else { return self.transform(stream, &transform, None, output) };
        with_input(stream, input, |input| {
            let work =
                |output: SliceMut<'_, F>| self.transform(stream, &transform, Some(input), output);
            // SAFETY: a transform into other memory writes every element before it reads it.
            unsafe { with_output(stream, output, work) }
        })
    }

    fn run_prepare_ntt(&self, transform: &CheckedTransform<F>) -> Result<()> {
        if transform.is_identity() {
            return Ok(());
        }
        let stream = self.stream();
        let in_place = transform.operation != Operation::Extend;
        self.schedule(&stream, transform, in_place)?
            .prepare(&mut FieldTwiddles::new(&stream, transform)?)
    }
}

impl Cuda {
    /// Transforms operands that are on the device and have the transform's sizes.
    fn transform<F: NttField>(
        &self,
        stream: &CudaStream,
        transform: &Transform<F>,
        input: Option<Slice<'_, F>>,
        output: SliceMut<'_, F>,
    ) -> Result<()> {
        let schedule = self.schedule(stream, transform, input.is_none())?;
        schedule.run(
            &mut FieldTwiddles::new(stream, transform)?,
            input.map(|input| input.region()),
            output.region(),
        )
    }

    fn schedule<'a, F: NttField>(
        &self,
        stream: &'a CudaStream,
        transform: &Transform<F>,
        in_place: bool,
    ) -> Result<Schedule<'a>> {
        let &Transform {
            operation, log_rows, log_blowup, columns, input_order, output_order, ..
        } = transform;
        let (width, columns) = match transform.layout {
            MatrixLayout::RowMajor => (columns, 1),
            MatrixLayout::ColumnMajor => (1, columns as u64),
        };
        let width = i32::try_from(width).map(i32::unsigned_abs).map_err(|_| {
            let message = format!(
                "{}: a row of {width} elements is past the limit of 2^31 - 1",
                operation.name()
            );
            Error::new(ErrorKind::Unsupported, message)
        })?;
        let (info, limits) = (self.info(), self.limits);
        let machine = Machine {
            tuning: Tuning::of(size_of::<F>()),
            shared_bytes: info.shared_memory_per_block.try_into().unwrap_or(u32::MAX),
            min_blocks: self.busy_blocks(1),
        };
        let shifted = !transform.shift.is_one();
        Ok(Schedule {
            stream,
            planner: Planner { machine, max_log_points: limits.max_log_points.max(1) },
            limits,
            request: Request {
                operation,
                log_rows,
                log_blowup,
                width,
                columns: 1,
                input_order,
                output_order,
                shifted,
                in_place,
                allow_scratch: true,
            },
            columns,
        })
    }
}
