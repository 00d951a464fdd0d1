//! Uploads of groups of columns.

use anyhow::{Context, Result};
use provium::__private::strips::{Strip, StripBackend};
use provium::prelude::*;
use provium::{KoalaBear, Matrix, SliceMut};
use provium_testkit::{ensure_same_words, random_elements};

use crate::harness::{Rig, private};

/// Enough bytes for helping threads, through slots that are larger and smaller than a row.
pub fn strips(rig: &Rig) -> Result<()> {
    const WIDTH: usize = 1031;
    let groups = [0..WIDTH, 7..7 + 512, 1030..WIDTH, 100..433];
    for (staging, rows) in [(16 << 20, 3000), (1 << 20, 1000), (4096, 9)] {
        let config = private().staging_memory(staging);
        let stream = rig.open(&config.wipe_on_free(rows == 1000))?.stream();
        let cells = random_elements::<KoalaBear>(rig.seed(), rows * WIDTH);
        let source = Matrix::row_major(&cells, rows, WIDTH)?;
        let targets = groups.iter().map(|columns| stream.zeros(rows * columns.len()));
        let mut targets = targets.collect::<provium::Result<Vec<_>>>()?;
        let strips = groups.iter().cloned().zip(&mut targets);
        let strips =
            strips.map(|(columns, to)| Strip { source, columns, target: to.into() }).collect();

        // These downloads need the staging area while the upload has it.
        let mut found = Vec::new();
        let queued =
            &mut |_, cells: SliceMut<'_, _>| stream.download(cells).map(|all| found.push(all));
        stream.backend().upload_strips(&stream, strips, queued)?;
        for (index, columns) in groups.iter().enumerate() {
            let wanted: Vec<_> =
                cells.chunks(WIDTH).flat_map(|row| &row[columns.clone()]).copied().collect();
            ensure_same_words("the columns", &found[index], &wanted)
                .with_context(|| format!("{columns:?} through {staging} bytes"))?;
        }
    }
    Ok(())
}
