//! Moving rows without looking at them: bit reversal and copies, on 32-bit words of any field.

use super::plan::Limits;
use super::view::{Shape, View, reverse_bits};
use super::workers::{Worker, share};

/// The words by which rows of scratch are kept from falling into the same sets of the cache.
const PADDING: usize = 16;

/// Fills each group of `target`, `period` words at a time, with the first `len` words of the same
/// group of `source`, followed by zeros.
///
/// # Safety
///
/// Nothing else may write `source` or use `target` meanwhile. They are disjoint or the same.
pub(super) unsafe fn repeat(
    limits: &Limits,
    workers: &mut [Worker],
    (source, target): (View<'_, u32>, View<'_, u32>),
    groups: usize,
    (len, period): (usize, usize),
) {
    let piece = limits.grain.div_ceil(4);
    let pieces = period.div_ceil(piece);
    let periods = target.stride / period;
    share(workers, groups * periods * pieces, &|_, index| {
        let (start, copy) = (index % pieces * piece, index / pieces);
        let end = period.min(start + piece);
        let middle = len.clamp(start, end);
        let base = copy * period;
        let is_original = source.is_same(target) && copy % periods == 0;
        // SAFETY: each task writes a piece of its own, and none writes the words that are read.
        unsafe {
            if start < middle && !is_original {
                let from = source.read(copy / periods * source.stride + start, middle - start);
                target.write(base + start, middle - start).copy_from_slice(from);
            }
            target.write(base + middle, end - middle).fill(0);
        }
    });
}

/// Puts each row of `source` in the row of `target` whose index has the reversed bits.
///
/// # Safety
///
/// As for [`repeat`].
pub(super) unsafe fn reverse(
    limits: &Limits,
    workers: &mut [Worker],
    (source, target): (View<'_, u32>, View<'_, u32>),
    shape: Shape,
) {
    let reversal = Reversal { source, target, shape, room: limits.leaf.div_ceil(4) };
    if shape.width >= limits.stretch || 2 * shape.width > reversal.room {
        reversal.by_rows(workers);
    } else if shape.group_len() <= reversal.room {
        reversal.by_groups(workers);
    } else {
        reversal.by_squares(workers);
    }
}

/// Exists only within [`reverse`], whose caller vouches for the memory.
struct Reversal<'a> {
    source: View<'a, u32>,
    target: View<'a, u32>,
    shape: Shape,
    /// The words that stay in the first-level cache.
    room: usize,
}

impl Reversal<'_> {
    /// For rows so long that they can be fetched one by one.
    fn by_rows(&self, workers: &mut [Worker]) {
        let &Self { source, target, shape: Shape { groups, log_rows, width }, room } = self;
        let pieces = width.div_ceil(room);
        share(workers, (groups << log_rows) * pieces, &|_, index| {
            let (column, index) = (index % pieces * room, index / pieces);
            let (group, row) = (index >> log_rows, index % (1 << log_rows));
            let partner = reverse_bits(row, log_rows);
            let len = room.min(width - column);
            let from = group * source.stride + partner * width + column;
            let to = group * target.stride + row * width + column;
            // SAFETY: only this task writes this piece, or in place uses it and its partner.
            unsafe {
                if !source.is_same(target) {
                    target.write(to, len).copy_from_slice(source.read(from, len));
                } else if row < partner {
                    target.write(to, len).swap_with_slice(target.write(from, len));
                }
            }
        });
    }

    /// For groups so small that a task takes several.
    fn by_groups(&self, workers: &mut [Worker]) {
        let &Self { source, target, shape, room } = self;
        let len = shape.group_len();
        let is_dense = source.stride == len && target.stride == len;
        let each = if is_dense { shape.groups.min(room / len) } else { 1 };
        let mut offsets = reversed_offsets(shape.log_rows, shape.width);
        for i in 0..(each - 1) << shape.log_rows {
            offsets.push(offsets[i] + len as u32);
        }
        share(workers, shape.groups.div_ceil(each), &|worker, index| {
            let first = index * each;
            let copy = &mut worker.words()[..each.min(shape.groups - first) * len];
            // SAFETY: no other task uses these groups, and the first slice ends before the second.
            let to = unsafe {
                copy.copy_from_slice(source.read(first * source.stride, copy.len()));
                target.write(first * target.stride, copy.len())
            };
            gather(to, copy, &offsets, shape.width);
        });
    }

    /// Cuts an index into high, middle and low bits. The rows that share their middle bits are a
    /// square of stretches, which goes, transposed, to the square with the reversed middle bits.
    fn by_squares(&self, workers: &mut [Worker]) {
        let &Self { source, target, shape: Shape { groups, log_rows, width }, room } = self;
        let log_side = ((2 * room / width).ilog2() / 2).min(log_rows / 2);
        let log_squares = log_rows - 2 * log_side;
        let len = width << log_side;
        let pitch = len + PADDING;
        let stride = len << log_squares;
        let offsets = reversed_offsets(log_side, pitch);
        share(workers, groups << log_squares, &|worker, index| {
            let (group, square) = (index >> log_squares, index % (1 << log_squares));
            let partner = reverse_bits(square, log_squares);
            let moves: &[(usize, usize)] = if !source.is_same(target) || square == partner {
                &[(partner, square)]
            } else if square < partner {
                &[(partner, square), (square, partner)]
            } else {
                &[]
            };
            let copies = worker.words();
            for (&(from, _), copy) in moves.iter().zip(copies.chunks_exact_mut(pitch << log_side)) {
                for (i, copy) in copy.chunks_exact_mut(pitch).enumerate() {
                    let start = group * source.stride + from * len + i * stride;
                    // SAFETY: no other task writes this square.
                    copy[..len].copy_from_slice(unsafe { source.read(start, len) });
                }
            }
            for (&(_, to), copy) in moves.iter().zip(copies.chunks_exact(pitch << log_side)) {
                for i in 0..1 << log_side {
                    let start = group * target.stride + to * len + i * stride;
                    // SAFETY: no other task uses this square.
                    let to = unsafe { target.write(start, len) };
                    gather(to, &copy[reverse_bits(i, log_side) * width..], &offsets, width);
                }
            }
        });
    }
}

/// The reversal of each index of `bits` bits, times `stride`.
fn reversed_offsets(bits: u32, stride: usize) -> Vec<u32> {
    let mut offsets = vec![0; 1 << bits];
    for bit in 0..bits {
        let (known, rest) = offsets.split_at_mut(1 << bit);
        let step = (stride << (bits - 1 - bit)) as u32;
        rest.iter_mut().zip(known).for_each(|(offset, known)| *offset = *known + step);
    }
    offsets
}

/// Fills `to` with the rows of `width` words that start at `offsets`.
fn gather(to: &mut [u32], from: &[u32], offsets: &[u32], width: usize) {
    #[inline(always)]
    fn rows(to: &mut [u32], from: &[u32], offsets: &[u32], width: usize) {
        for (row, &offset) in to.chunks_exact_mut(width).zip(offsets) {
            row.copy_from_slice(&from[offset as usize..offset as usize + width]);
        }
    }
    // A constant width turns the call that copies a short row into a move or two.
    match width {
        1 => rows(to, from, offsets, 1),
        2 => rows(to, from, offsets, 2),
        3 => rows(to, from, offsets, 3),
        4 => rows(to, from, offsets, 4),
        6 => rows(to, from, offsets, 6),
        8 => rows(to, from, offsets, 8),
        _ => rows(to, from, offsets, width),
    }
}
