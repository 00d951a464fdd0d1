//! A CUDA driver in software, so that the CUDA backend and its real kernels run without a GPU.
//!
//! [`resolve`] stands in for `dlsym` on `libcuda.so.1`. Behind it, streams are lazy queues that run
//! in a seeded legal order, and an interpreter executes the kernels' PTX. Both report, as a
//! [`Fault`], mistakes that a GPU would punish only sometimes.
//!
//! The driver is process-wide. It works as it is, with the default [`Config`], and prints faults to
//! standard error. A test that configures it, injects failures or reads its counters holds an
//! [`Emulator`].
//!
//! ```
//! use provium_emulator::{Gpu, Config, Emulator, Failure, resolve};
//!
//! let emulator = Emulator::new(Config::default().seed(7).gpus([Gpu::a100()]));
//! emulator.inject(Failure::of_next("cuInit", 803));
//!
//! // SAFETY: this is the signature of `cuInit`.
//! let init: extern "C" fn(u32) -> u32 = unsafe { std::mem::transmute(resolve(c"cuInit")) };
//! assert_eq!([init(0), init(0)], [803, 0]);
//! assert!(emulator.faults().is_empty() && emulator.leaks().is_empty());
//! ```
//!
//! # Annotations
//!
//! One symbol is not CUDA's: `proviumAnnotate(address: u64, bytes: usize, live: u32) -> u32`. An
//! allocator calls it as it hands out (`live` = 1) and takes back (0) a block of a `cuMemAlloc`
//! slab. From then on only the slab's live blocks may be accessed, and each starts uninitialised.
//! Work sees the blocks that were live when it was queued. The call needs no context, is not
//! counted and is never failed.
//!
//! # What is not modelled
//!
//! Machine code, timing, caches and weak memory ordering. Races in global memory within one kernel
//! show only as results that vary with the seed. Blocks run one after another, so a block that
//! waits for one that has not started is reported as a hang. Floating-point arithmetic, recursion,
//! indirect calls, clusters, `mbarrier` and barriers for part of a block are refused by name.

mod config;
mod control;
mod driver;
mod fault;
mod image;
mod machine;
mod memory;
mod order;
mod ptx;
mod rng;

pub use config::{Config, Gpu};
pub use control::{Counters, Emulator, Leaks, launched_kernels};
pub use driver::{Failure, resolve};
pub use fault::{Fault, FaultKind, Site};
pub use image::{ImageError, kernel_names};
