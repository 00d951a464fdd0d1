//! The LDEs of one commitment.
//!
//! A tree hashes the rows of all matrices of one height together, in their order. So on a GPU neighbours of
//! one height lie side by side in one column-major matrix, a *pack*, which is extended and hashed as a whole.

use std::collections::BTreeMap;
use std::ops::Range;

use provium::prelude::*;
use provium::{DeviceStream, MatrixMut, Result};

use super::small::{self, Member};
use super::{
    Evaluations, LeanLde, Meanwhile, OwnedMatrix, SaltedTree, Stored, TreeBuilder, lde_layout,
    upload,
};
use crate::keeping::Keeping;
use crate::{Scheme, StarkField};

/// How an input gets to its LDE.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// Together with the other small ones.
    Small,
    Alone,
    /// By groups of columns, which are hashed while later ones travel.
    Upload,
    Lean,
}

#[derive(Debug)]
enum Place<F: StarkField> {
    Packed { pack: usize, columns: Range<usize> },
    Lean(Box<LeanLde<F>>),
}

#[derive(Debug)]
pub(super) struct Packs<F: StarkField> {
    packs: Vec<OwnedMatrix<F>>,
    /// For each input.
    places: Vec<Place<F>>,
}

/// A pack before it has memory.
struct Outline {
    first_input: usize,
    rows: usize,
    columns: usize,
}

impl<F: StarkField> Packs<F> {
    /// Makes the LDEs and their tree, and waits for its cap.
    pub fn commit(
        stream: &DeviceStream,
        (scheme, keeping): (&Scheme<F>, &Keeping<F>),
        inputs: &[Evaluations<'_, F>],
        log_blowup: usize,
        meanwhile: Meanwhile<'_>,
    ) -> Result<(Self, SaltedTree<F>)> {
        let is_gpu = stream.backend().as_cpu().is_none();
        let shape = |input: &Evaluations<'_, F>| {
            Ok((1 << input.log_lde_rows(log_blowup)?, input.columns()))
        };
        let shapes: Vec<(usize, usize)> = inputs.iter().map(shape).collect::<Result<_>>()?;
        let way = |(input, &(rows, columns)): (&Evaluations<'_, F>, &(usize, usize))| {
            let cells = rows.saturating_mul(columns);
            match () {
                () if !is_gpu => Way::Alone,
                () if keeping.is_large(cells) => Way::Lean,
                () if cells <= keeping.wave_bytes() / 4 / size_of::<F>() => Way::Small,
                () if input.is_host_rows() => Way::Upload,
                () => Way::Alone,
            }
        };
        let ways: Vec<_> = inputs.iter().zip(&shapes).map(way).collect();
        // A matrix's salts come between it and the next.
        let (outlines, spots) = outline(&shapes, &ways, is_gpu && scheme.input_tree.salts == 0);
        let mut packs = Vec::new();
        for &Outline { rows, columns, .. } in &outlines {
            let layout = lde_layout(stream.backend());
            // SAFETY: each LDE is written below before it is read, or they are all dropped.
            packs.push(unsafe { OwnedMatrix::uninit(stream, rows, columns, layout, "LDE") }?);
        }

        let mut members = Vec::new();
        for ((input, &way), spot) in inputs.iter().zip(&ways).zip(&spots) {
            let Some((pack, columns)) = spot.clone() else { continue };
            match way {
                Way::Small => members.push(Member { input, pack, columns }),
                Way::Alone => input.extend(stream, packs[pack].columns_mut(columns)?, keeping)?,
                _ => {}
            }
        }
        small::extend(stream, members, &mut packs, keeping)?;

        let salts = &scheme.generators.input_salts;
        let mut builder = TreeBuilder::new(stream, &scheme.input_tree, salts, &shapes)?;
        let mut uploads: BTreeMap<usize, MatrixMut<'_, F>> = BTreeMap::new();
        for (&Outline { first_input, .. }, pack) in outlines.iter().zip(&mut packs) {
            match ways[first_input] {
                Way::Upload => drop(uploads.insert(first_input, pack.view_mut())),
                _ => builder.offer(first_input, pack.view()),
            }
        }
        let mut places = Vec::new();
        for (index, spot) in spots.into_iter().enumerate() {
            places.push(match spot {
                Some((pack, columns)) => Place::Packed { pack, columns },
                None => {
                    let later = uploads.split_off(&index);
                    let earlier = std::mem::replace(&mut uploads, later);
                    upload::extend_and_absorb(stream, &mut builder, inputs, earlier, keeping)?;
                    let absorb =
                        &mut |columns: provium::Matrix<'_, F>| builder.absorb(index, columns);
                    Place::Lean(
                        LeanLde::new(stream, &inputs[index], log_blowup, keeping, absorb)?.into(),
                    )
                }
            });
        }
        upload::extend_and_absorb(stream, &mut builder, inputs, uploads, keeping)?;
        let tree = builder.finish(keeping, meanwhile)?;
        Ok((Self { packs, places }, tree))
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn get(&self, index: usize) -> Stored<'_, F> {
        match &self.places[index] {
            Place::Packed { pack, columns } => {
                Stored::Whole(self.packs[*pack].columns(columns.clone()))
            }
            Place::Lean(lde) => Stored::Lean(lde),
        }
    }
}

/// A pack's index, and some of its columns.
type Spot = (usize, Range<usize>);

/// The packs, and the place in them of each input that is not lean.
fn outline(
    shapes: &[(usize, usize)],
    ways: &[Way],
    may_share: bool,
) -> (Vec<Outline>, Vec<Option<Spot>>) {
    let mut outlines: Vec<Outline> = Vec::new();
    // The pack that the next input of each height may join.
    let mut open = BTreeMap::new();
    let mut spots = Vec::new();
    for (first_input, (&(rows, width), &way)) in shapes.iter().zip(ways).enumerate() {
        let shares = may_share && matches!(way, Way::Small | Way::Alone);
        let joined = open.remove(&rows).filter(|_| shares);
        spots.push((way != Way::Lean).then(|| {
            let pack = joined.unwrap_or_else(|| {
                outlines.push(Outline { first_input, rows, columns: 0 });
                outlines.len() - 1
            });
            open.extend(shares.then_some((rows, pack)));
            let start = outlines[pack].columns;
            outlines[pack].columns += width;
            (pack, start..start + width)
        }));
    }
    (outlines, spots)
}
