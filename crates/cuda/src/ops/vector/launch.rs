//! What the vector operations share: bringing operands to the card, and naming kernels. The types of
//! elements are erased here, so that the planners are compiled once.

use provium_core::hal::{FieldKind, Region, Space};
use provium_core::{
    Backend, Buffer, Element, Error, ErrorKind, NttField, Result, Slice, SliceMut, Stream,
};
use provium_kernels::vector::{BATCH_BYTES, Scalar, THREADS};

use crate::driver::{Bound, RawStream};
use crate::kernels::{Grid, KernelName, Kernels, Start};
use crate::{Cuda, CudaStream};

/// Memory that an operation uses, and how.
pub(super) enum Use<'a> {
    /// None. Its address is 0.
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

    fn region(&self) -> Option<Region<'a>> {
        match self {
            Self::Read(input) => Some(input.region()),
            Self::Write(output) | Self::Update(output) => Some(output.region()),
            Self::Nothing | Self::Scratch(_) => None,
        }
    }

    /// The buffer to use instead, unless the memory is on the card.
    fn stand_in(&self, call: &Call<'_>) -> Result<Option<Buffer<u8>>> {
        let is_host = self.region().is_some_and(|region| region.space() == Space::Host);
        // SAFETY: the promise of `Write` and `Scratch`.
        let fresh = |len| unsafe { Buffer::uninit(call.cuda().allocator(), len, call.name) };
        match self {
            Self::Read(input) if is_host => call.stream.upload(*input),
            Self::Update(data) if is_host => call.stream.upload(data.as_slice()),
            Self::Write(output) if is_host => fresh(output.len()),
            Self::Scratch(bytes @ 1..) => fresh(*bytes),
            _ => return Ok(None),
        }
        .map(Some)
    }
}

/// One call of an operation.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub name: &'static str,
    pub stream: &'a CudaStream,
}

impl Call<'_> {
    pub fn cuda(&self) -> &Cuda {
        self.stream.backend()
    }

    /// The blocks that keep the card busy, if each multiprocessor takes `each`.
    pub fn busy_blocks(&self, each: u32) -> usize {
        self.cuda().busy_blocks(each) as usize
    }

    /// Queues what `work` launches, given the address on the card of each of `uses`. Every owner must
    /// have been checked. A dry run only allocates. If an operand is wiped when freed, so is the rest.
    pub fn submit<const N: usize>(
        &self,
        mut uses: [Use<'_>; N],
        work: impl Fn(&mut Launcher<'_>, [u64; N]) -> Result<()>,
    ) -> Result<()> {
        self.submit_all(&mut uses, &|launcher, at| work(launcher, std::array::from_fn(|i| at[i])))
    }

    fn submit_all(&self, uses: &mut [Use<'_>], work: &Work<'_>) -> Result<()> {
        let is_secret = uses.iter().filter_map(Use::region).any(|region| region.is_secret());
        let mut buffers: Vec<_> = uses.iter().map(|it| it.stand_in(self)).collect::<Result<_>>()?;
        buffers.iter_mut().flatten().filter(|_| is_secret).for_each(Buffer::wipe_on_drop);
        let Some((card, queue)) = self.stream.live() else { return Ok(()) };
        let (mut regions, mut addresses) = (Vec::new(), Vec::new());
        for (used, buffer) in uses.iter().zip(&mut buffers) {
            let region = buffer.as_mut().map(|it| SliceMut::from(it).region()).or(used.region());
            regions.extend(region);
            addresses.push(region.map_or(0, |region| region.address()));
        }
        queue.submit(self.name, &regions, |bound| {
            let (kernels, stream) = (&card.kernels, &queue.stream);
            work(&mut Launcher { kernels, bound, stream, start: Start::InTurn }, &addresses)
        })?;
        uses.iter_mut().zip(&buffers).try_for_each(|pair| match pair {
            (Use::Write(output) | Use::Update(output), Some(result)) => {
                self.stream.copy(result, output.reborrow())
            }
            _ => Ok(()),
        })
    }
}

type Work<'a> = dyn Fn(&mut Launcher<'_>, &[u64]) -> Result<()> + 'a;

/// Launches the kernels of one call, one after another.
pub(super) struct Launcher<'a> {
    kernels: &'a Kernels,
    bound: &'a Bound<'a>,
    stream: &'a RawStream,
    start: Start,
}

impl Launcher<'_> {
    /// # Safety
    ///
    /// `argument` must be the kernel's parameter, and with `grid` must make it touch only the call's
    /// memory, and only as its [`Use`] says.
    pub unsafe fn launch<A>(&mut self, name: KernelName, grid: Grid, argument: &A) -> Result<()> {
        let kernel = self.kernels.get(name)?;
        let start = std::mem::replace(&mut self.start, Start::Early);
        // SAFETY: the caller's promise, and every kernel here starts with `follow_previous_kernel`.
        unsafe { kernel.launch_at(start, self.bound, self.stream, grid, argument) }
    }
}

/// The kernels of one field, and the size of its elements.
#[derive(Clone, Copy)]
pub(super) struct Field {
    fatbin: &'static str,
    prefix: &'static str,
    pub bytes: usize,
}

impl Field {
    pub fn of<F: NttField>() -> Result<Self> {
        let (fatbin, prefix) = match F::KIND {
            FieldKind::BabyBear => ("vector_babybear", "babybear_"),
            FieldKind::KoalaBear => ("vector_koalabear", "koalabear_"),
            FieldKind::Goldilocks => ("vector_goldilocks", "goldilocks_"),
            FieldKind::Bn254 => ("vector_bn254", "bn254_"),
            FieldKind::Bls12_381 => ("vector_bls12_381", "bls12_381_"),
            _ => {
                let message = format!("CUDA has no vector kernels for {}", F::NAME);
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        };
        Ok(Self { fatbin, prefix, bytes: size_of::<F>() })
    }

    pub fn kernel(self, stem: &'static str) -> KernelName {
        KernelName { fatbin: self.fatbin, prefix: self.prefix, stem, number: None }
    }

    /// The elements in a batch for each thread of a block.
    pub fn tile(self) -> usize {
        THREADS as usize * BATCH_BYTES / self.bytes
    }

    /// The grid of a kernel of `map.cuh` for `len` elements.
    pub fn tiles(self, len: usize) -> Grid {
        grid(len.div_ceil(self.tile()), THREADS, 0)
    }
}

pub(super) fn grid(blocks: usize, threads: u32, shared_bytes: usize) -> Grid {
    // More blocks than this need terabytes, and the driver would refuse them.
    let blocks = (blocks.try_into().unwrap_or(u32::MAX), 1);
    Grid { blocks, threads, shared_bytes: shared_bytes as u32 }
}

pub(super) fn scalar<F: NttField>(value: F) -> Scalar {
    let mut scalar = Scalar::default();
    // SAFETY: an `Element` has no padding.
    let bytes = unsafe { std::slice::from_raw_parts((&raw const value).cast(), size_of::<F>()) };
    scalar.0[..bytes.len()].copy_from_slice(bytes);
    scalar
}

/// The input's address from [`Use::pair`].
pub(super) fn source_of(input: u64, target: u64) -> u64 {
    if input == 0 { target } else { input }
}
