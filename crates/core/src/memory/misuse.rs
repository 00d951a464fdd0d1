//! What safe code cannot do. Each example that must not compile differs in one line from one that does.
//!
//! A view cannot outlive its buffer:
//!
//! ```
//! # use provium_core::*;
//! # let stream = Cpu::new()?.stream();
//! let buffer = stream.zeros::<u32>(4)?;
//! let view = buffer.slice(..)?;
//! stream.download(view)?;
//! # Ok::<(), Error>(())
//! ```
//!
//! ```compile_fail,E0505
//! # use provium_core::*;
//! # let stream = Cpu::new()?.stream();
//! let buffer = stream.zeros::<u32>(4)?;
//! let view = buffer.slice(..)?;
//! drop(buffer);
//! stream.download(view)?;
//! # Ok::<(), Error>(())
//! ```
//!
//! An operation's input cannot be its output:
//!
//! ```
//! # use provium_core::*;
//! # let stream = Cpu::new()?.stream();
//! let mut a = stream.zeros::<u32>(4)?;
//! let mut b = stream.zeros::<u32>(4)?;
//! stream.copy(&a, &mut b)?;
//! # Ok::<(), Error>(())
//! ```
//!
//! ```compile_fail,E0502
//! # use provium_core::*;
//! # let stream = Cpu::new()?.stream();
//! let mut a = stream.zeros::<u32>(4)?;
//! let mut b = stream.zeros::<u32>(4)?;
//! stream.copy(&a, &mut a)?;
//! # Ok::<(), Error>(())
//! ```
//!
//! Host memory can be reached under a copy neither by a slice from before it, nor by the vector that
//! it came from, nor by indexing. The only ways in are the methods that wait.
//!
//! ```
//! # use provium_core::{allocator_api2::vec, *};
//! # let stream = Cpu::new()?.stream();
//! let elements = vec![1u32; 4];
//! let mut host = HostBuffer::from(elements);
//! let earlier = host.write()?;
//! let buffer = stream.upload(&host)?;
//! host.write()?[0] = 2;
//! # Ok::<(), Error>(())
//! ```
//!
//! ```compile_fail,E0502
//! # use provium_core::{allocator_api2::vec, *};
//! # let stream = Cpu::new()?.stream();
//! let elements = vec![1u32; 4];
//! let mut host = HostBuffer::from(elements);
//! let earlier = host.write()?;
//! let buffer = stream.upload(&host)?;
//! earlier[0] = 2;
//! # Ok::<(), Error>(())
//! ```
//!
//! ```compile_fail,E0382
//! # use provium_core::{allocator_api2::vec, *};
//! # let stream = Cpu::new()?.stream();
//! let elements = vec![1u32; 4];
//! let mut host = HostBuffer::from(elements);
//! let earlier = host.write()?;
//! let buffer = stream.upload(&host)?;
//! let _ = elements.first();
//! # Ok::<(), Error>(())
//! ```
//!
//! ```compile_fail,E0608
//! # use provium_core::{allocator_api2::vec, *};
//! # let stream = Cpu::new()?.stream();
//! let elements = vec![1u32; 4];
//! let mut host = HostBuffer::from(elements);
//! let earlier = host.write()?;
//! let buffer = stream.upload(&host)?;
//! host[0] = 2;
//! # Ok::<(), Error>(())
//! ```
//!
//! A type with invalid values cannot be filled from a device:
//!
//! ```compile_fail,E0277
//! # use provium_core::*;
//! # let stream = Cpu::new()?.stream();
//! let buffer = stream.zeros::<bool>(4)?;
//! # Ok::<(), Error>(())
//! ```
