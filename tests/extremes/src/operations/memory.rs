//! Buffers, views and host memory.

use std::alloc::Layout;
use std::ops::Bound;

use provium::allocator_api2::alloc::Global;
use provium::allocator_api2::vec;
use provium::prelude::*;
use provium::{Element, Error, HostBuffer, Matrix, MatrixMut, PinnedAllocator};

use crate::harness::{Case, Expect, Family};

fn fits<T>(len: usize) -> bool {
    Layout::array::<T>(len).is_ok()
}

pub fn buffers(case: &Case<'_>) -> Option<()> {
    let align = if case.once_in(2) { case.tiny() } else { case.huge() };
    if let Ok(layout) = Layout::from_size_align(case.count(), align) {
        case.check("allocate", &layout, true, || case.device.allocate(layout, "extreme"));
    }
    if case.once_in(8) {
        case.check("trim", &(), true, || case.device.trim());
    }
    let kinds: [Family; 4] = [copies::<u8>, copies::<u128>, copies::<[u8; 3]>, copies::<[u64; 0]>];
    case.pick(&kinds)(case)
}

fn copies<T: Element>(case: &Case<'_>) -> Option<()> {
    let stream = &case.stream;
    let len = case.count();
    case.check("zeros", &(len, size_of::<T>()), fits::<T>(len), || stream.zeros::<T>(len));
    let source = case.operand::<T>(len, &[7])?;
    case.check("upload", &source, true, || stream.upload(source.read()));
    let bytes = len * size_of::<T>();
    // The system would map anything less, and promise memory that it lacks.
    if !(1 << 26..1 << 42).contains(&bytes) {
        case.check_sized("download", &source, true, bytes, || stream.download(source.read()));
    }
    let mut target = case.operand::<T>(case.like(len), &[7])?;
    let lengths = (len, target.len());
    case.check("copy", &lengths, len == lengths.1, || stream.copy(source.read(), target.write()));
    #[cfg(feature = "cuda")]
    if let Some(stream) = stream.as_cuda().filter(|_| !case.target.is_dry()) {
        case.check("copy_from_peer", &lengths, len == lengths.1, || {
            stream.copy_from_peer(source.read(), target.write())
        });
    }
    case.check("clear", &lengths.1, true, || stream.clear(target.write()))
}

/// Any range, and whether it lies within `len` elements.
pub fn range(case: &Case<'_>, len: usize) -> ((Bound<usize>, Bound<usize>), bool) {
    let bound = |open: usize, shifts: [u128; 2]| {
        let index = case.like(case.pick(&[0, len / 2, len, usize::MAX]));
        case.pick(&[
            (Bound::Unbounded, open as u128),
            (Bound::Included(index), index as u128 + shifts[0]),
            (Bound::Excluded(index), index as u128 + shifts[1]),
        ])
    };
    let (start, first) = bound(0, [0, 1]);
    let (end, past) = bound(len, [1, 0]);
    ((start, end), first <= past && past <= len as u128)
}

pub fn views(case: &Case<'_>) -> Option<()> {
    let shape = case.shape();
    let layout = case.layout();
    let size = shape.0.checked_mul(shape.1);
    let len = case.like(size.unwrap_or(1));
    let mut data = case.operand::<u32>(len, &[7]).or_else(|| case.operand(1, &[7]))?;
    let len = data.len();
    let holds = |size: Option<usize>| size.is_some_and(|size| size <= len);
    case.check("Matrix::new", &(len, shape), holds(size), || {
        Matrix::new(data.read(), shape.0, shape.1, layout)
    });
    case.check("MatrixMut::new", &(len, shape), holds(size), || {
        MatrixMut::new(data.write(), shape.0, shape.1, layout).map(drop)
    });
    let log_len = case.log(5) as u32;
    let count = case.count();
    let runs = 1usize.checked_shl(log_len).and_then(|rows| rows.checked_mul(count));
    case.check("runs", &(len, log_len, count), count == 0 || holds(runs), || {
        Matrix::runs(data.read(), log_len, count)
    });
    let (range, is_within) = range(case, len);
    let middle = case.like(len);
    case.check("slice", &(len, range), is_within, || data.read().slice(range));
    case.check("slice_mut", &(len, range), is_within, || data.write().slice(range).map(drop));
    case.check("split_at", &(len, middle), middle <= len, || {
        data.write().split_at(middle).map(drop)
    })
}

pub fn host_memory(case: &Case<'_>) -> Option<()> {
    // Whatever the host can give, it really maps or pins.
    let size = || if case.once_in(3) { case.impossible() } else { case.tiny() << case.below(12) };
    let len = size();
    let bytes = size();
    let asked = len.saturating_mul(4);
    case.check_sized("HostBuffer::zeros_in", &len, fits::<u32>(len), asked, || {
        HostBuffer::<u32>::zeros_in(len, Global)
    });
    case.check("wiped_with_capacity", &bytes, true, || PinnedAllocator::wiped_with_capacity(bytes));
    let own = case.check("with_capacity", &bytes, true, || PinnedAllocator::with_capacity(bytes));
    let pinned = own.filter(|_| case.once_in(2)).unwrap_or_default();
    case.check("a pinned vector", &(bytes, len), Expect::Either, || {
        let reserved = vec::Vec::<u32, _>::new_in(pinned.clone()).try_reserve_exact(len);
        reserved.map_err(|error| Error::invalid(error.to_string()))
    });
    case.check("PinnedAllocator::trim", &(), true, || pinned.trim());
    let mut buffer = case.check("a pinned buffer", &(bytes, len), fits::<u32>(len), || {
        HostBuffer::<u32, _>::zeros_in(len, pinned)
    })?;
    let (range, is_within) = range(case, len);
    case.check("HostBuffer::slice", &(len, range), is_within, || {
        let copy = case.stream.upload(buffer.slice(range)?)?;
        case.stream.copy(&copy, buffer.slice_mut(range)?)
    });
    case.check("into_vec", &len, true, || buffer.into_vec().map(drop))
}
