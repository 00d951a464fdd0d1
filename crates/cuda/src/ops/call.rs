//! What every operation does around its kernels: bringing operands to the GPU, allocating scratch
//! memory, and submitting. The types of elements are erased here, so that planners are compiled once.

use provium_core::__private::check_stream;
use provium_core::hal::{BackendId, Region, Space};
use provium_core::{Buffer, Element, Error, Result, Slice, SliceMut, Stream};

use super::launcher::Launcher;
use crate::driver::Bound;
use crate::{Cuda, CudaStream};

/// Memory that an operation uses, and how. An operand may lie on the host.
#[derive(Debug)]
pub(super) enum Use<'a> {
    Nothing,
    Read(Slice<'a, u8>),
    /// Written throughout, and not read before.
    Write(SliceMut<'a, u8>),
    /// Read, or written only in part.
    Update(SliceMut<'a, u8>),
    /// So many bytes, each of which is written before it is read.
    Scratch(usize),
}

impl<'a> Use<'a> {
    pub fn read<T: Element>(input: Slice<'a, T>) -> Self {
        Self::Read(input.into_bytes())
    }

    pub fn write<T: Element>(output: SliceMut<'a, T>) -> Self {
        Self::Write(output.into_bytes())
    }

    pub fn update<T: Element>(data: SliceMut<'a, T>) -> Self {
        Self::Update(data.into_bytes())
    }

    /// The input and the output of work that is in place if there is no input.
    pub fn pair<T: Element>(input: Option<Slice<'a, T>>, output: SliceMut<'a, T>) -> [Self; 2] {
        match input {
            Some(input) => [Self::read(input), Self::write(output)],
            None => [Self::Nothing, Self::update(output)],
        }
    }

    /// The caller's memory, which is empty if there is none.
    pub fn region(&self) -> Region<'a> {
        match self {
            Self::Read(input) => input.region(),
            Self::Write(output) | Self::Update(output) => output.region(),
            Self::Nothing | Self::Scratch(_) => Slice::<u8>::from(&[]).region(),
        }
    }
}

/// What the kernels read, given the addresses of a [`Use::pair`].
pub(super) fn source_of(input: u64, output: u64) -> u64 {
    if input == 0 { output } else { input }
}

/// Whether `region` has bytes that a kernel cannot reach before they are uploaded.
pub(super) fn is_on_host(region: Region<'_>) -> bool {
    region.bytes() > 0 && region.space() == Space::Host
}

/// One call of an operation.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    /// The operation, for messages and labels.
    pub name: &'static str,
    /// The handle that was called, whose limits count. The stream's may have others.
    pub cuda: &'a Cuda,
    pub stream: &'a CudaStream,
}

impl<'a> Call<'a> {
    /// Checks that `stream` is `cuda`'s, and that the device works.
    pub fn new(name: &'static str, cuda: &'a Cuda, stream: &'a CudaStream) -> Result<Self> {
        check_stream(name, cuda, stream)?;
        cuda.context().healthy()?;
        Ok(Self { name, cuda, stream })
    }

    /// The backends whose buffers may be operands.
    pub fn owners(&self) -> &'a [BackendId] {
        &self.cuda.context().lineage
    }

    pub fn is_dry_run(&self) -> bool {
        self.stream.live().is_none()
    }

    /// The blocks that keep the GPU busy, if each SM takes `each`.
    pub fn busy_blocks(&self, each: u32) -> usize {
        self.cuda.busy_blocks(each) as usize
    }

    /// Memory for values that derive from `operands`. It is wiped when freed if one of them is. Like
    /// every block, it is aligned to 256 bytes.
    ///
    /// # Safety
    ///
    /// No element may be read before it is written.
    pub unsafe fn scratch<T: Element>(
        &self,
        len: usize,
        label: &'static str,
        operands: &[Region<'_>],
    ) -> Result<Buffer<T>> {
        // SAFETY: the caller's promise.
        let mut buffer = unsafe { Buffer::uninit(self.cuda, len, label) }?;
        if operands.iter().any(Region::is_secret) {
            buffer.wipe_on_drop();
        }
        Ok(buffer)
    }

    /// A copy of `source` in [`scratch`](Self::scratch) memory.
    pub fn upload(&self, source: Slice<'_, u8>, operands: &[Region<'_>]) -> Result<Buffer<u8>> {
        // SAFETY: the copy writes every byte, or the buffer is dropped.
        let mut buffer = unsafe { self.scratch(source.len(), "upload", operands) }?;
        self.stream.copy(source, &mut buffer)?;
        Ok(buffer)
    }

    /// Queues what `work` launches, given the address on the GPU of each of `uses`. That is 0 for
    /// one without bytes. A dry run only allocates.
    pub fn submit<const N: usize>(
        &self,
        uses: [Use<'_>; N],
        work: impl Fn(&mut Launcher<'_>, [u64; N]) -> Result<()>,
    ) -> Result<()> {
        self.on_gpu(uses, |regions| {
            let addresses = regions.map(|it| if it.bytes() == 0 { 0 } else { it.address() });
            self.queue(&regions, &|launcher| work(launcher, addresses))
        })
    }

    /// Calls `work` with memory on the GPU for each of `uses`, then copies back what stood in for
    /// an output on the host.
    pub fn on_gpu<const N: usize>(
        &self,
        mut uses: [Use<'_>; N],
        work: impl FnOnce([Region<'_>; N]) -> Result<()>,
    ) -> Result<()> {
        let operands = uses.each_ref().map(Use::region);
        let mut buffers = [const { None }; N];
        self.stand_in(&uses, &operands, &mut buffers)?;
        let mut regions = operands;
        for (region, buffer) in regions.iter_mut().zip(&mut buffers) {
            if let Some(buffer) = buffer {
                *region = SliceMut::from(buffer).region();
            }
        }
        work(regions)?;
        self.copy_back(&mut uses, &buffers)
    }

    /// Makes a buffer for each of `uses` that is not on the GPU yet.
    fn stand_in(
        &self,
        uses: &[Use<'_>],
        operands: &[Region<'_>],
        buffers: &mut [Option<Buffer<u8>>],
    ) -> Result<()> {
        // SAFETY: the promise of `Write` and `Scratch`, which whoever launches on them keeps.
        let fresh = |len| unsafe { self.scratch(len, self.name, operands) };
        for (used, buffer) in uses.iter().zip(buffers) {
            *buffer = Some(match used {
                Use::Scratch(bytes @ 1..) => fresh(*bytes)?,
                _ if !is_on_host(used.region()) => continue,
                Use::Read(input) => self.upload(*input, operands)?,
                Use::Update(data) => self.upload(data.as_slice(), operands)?,
                _ => fresh(used.region().bytes())?,
            });
        }
        Ok(())
    }

    fn copy_back(&self, uses: &mut [Use<'_>], buffers: &[Option<Buffer<u8>>]) -> Result<()> {
        uses.iter_mut().zip(buffers).try_for_each(|pair| match pair {
            (Use::Write(output) | Use::Update(output), Some(result)) => {
                self.stream.copy(result, output.reborrow())
            }
            _ => Ok(()),
        })
    }

    /// Queues what `work` launches on `operands`, which are on the GPU already, behind other streams'
    /// work on them. A dry run does nothing.
    pub fn queue(
        &self,
        operands: &[Region<'_>],
        work: &dyn Fn(&mut Launcher<'_>) -> Result<()>,
    ) -> Result<()> {
        let Some((gpu, queue)) = self.stream.live() else { return Ok(()) };
        let own = Space::Device(self.cuda.context().id());
        if operands.iter().any(|operand| operand.bytes() > 0 && operand.space() != own) {
            return Err(Error::invalid(format!("{}: an operand is not on this device", self.name)));
        }
        let launch = |bound: &Bound<'_>| work(&mut Launcher::new(gpu, bound, &queue.stream));
        queue.submit(self.name, operands, launch).map(drop)
    }

    /// Sees to it that whoever waits for the work so far does not wait for what is queued next.
    pub fn mark(&self) -> Result<()> {
        self.stream.live().map_or(Ok(()), |(_, queue)| queue.mark(queue.last_tick()))
    }
}
