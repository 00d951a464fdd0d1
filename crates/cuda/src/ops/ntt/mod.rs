//! NTTs and LDEs on the GPU. `plan` splits one into passes, `tile` shapes each pass, `twiddles` finds
//! its tables, and `launch` queues it all. `pair` and `tensor` plan for the GPUs that suit them.

mod launch;
mod pair;
mod plan;
mod step;
mod tensor;
mod tile;
mod twiddles;

use provium_core::hal::{CheckedTransform, NttJob, Operation, Region, Transform};
use provium_core::{
    Backend, Error, ErrorKind, MatrixLayout, NttBackend, NttField, Result, SliceMut, Stream,
};
use provium_kernels::ntt::Tuning;

use launch::Schedule;
use plan::Planner;
use step::Request;
use tile::Machine;
use twiddles::FieldTwiddles;

use super::call::{Call, Use, is_on_host};
use crate::{Cuda, CudaStream};

impl<F: NttField> NttBackend<F> for Cuda {
    fn run_ntt(&self, stream: &CudaStream, job: NttJob<'_, F>) -> Result<()> {
        let call = Call::new("ntt", self, stream)?;
        let (transform, input, output) = job.into_parts(call.owners())?;
        if transform.is_identity() {
            return input.map_or(Ok(()), |input| stream.copy(input, output));
        }
        let call = Call { name: transform.operation.name(), ..call };
        let run = |input: Option<Region<'_>>, output: Region<'_>| {
            let twiddles = &mut FieldTwiddles::new(call, &transform);
            schedule(call, &transform, input.is_none())?.run(twiddles, input, output)
        };
        match input {
            // One buffer stands in for both the input and the output.
            Some(input)
                if is_on_host(output.region()) && transform.operation != Operation::Extend =>
            {
                let mut data =
                    call.upload(input.into_bytes(), &[input.region(), output.region()])?;
                run(None, SliceMut::from(&mut data).region())?;
                stream.copy(&data, output.into_bytes())
            }
            // A transform into other memory writes every element before it reads it.
            _ => call.on_gpu(Use::pair(input, output), |[from, to]| run(input.and(Some(from)), to)),
        }
    }

    fn run_prepare_ntt(&self, transform: &CheckedTransform<F>) -> Result<()> {
        if transform.is_identity() {
            return Ok(());
        }
        let stream = self.stream();
        let call = Call::new("prepare_ntt", self, &stream)?;
        let in_place = transform.operation != Operation::Extend;
        schedule(call, transform, in_place)?.prepare(&mut FieldTwiddles::new(call, transform))
    }
}

fn schedule<'a, F: NttField>(
    call: Call<'a>,
    transform: &Transform<F>,
    in_place: bool,
) -> Result<Schedule<'a>> {
    let &Transform { operation, log_rows, log_blowup, columns, input_order, output_order, .. } =
        transform;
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
    let info = call.cuda.info();
    let limits = call.cuda.limits;
    let machine = Machine {
        tuning: Tuning::of(size_of::<F>()),
        shared_bytes: info.shared_memory_per_block.try_into().unwrap_or(u32::MAX),
        min_blocks: call.cuda.busy_blocks(1),
    };
    let shifted = !transform.shift.is_one();
    Ok(Schedule {
        call,
        planner: Planner {
            machine,
            max_log_points: limits.max_log_points.max(1),
            methods: call.cuda.methods(),
        },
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
            is_aligned: true,
        },
        columns,
    })
}
