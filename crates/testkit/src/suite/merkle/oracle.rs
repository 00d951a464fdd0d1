//! A Merkle tree by its definition.

use std::collections::BTreeSet;

use provium_core::{MatrixLayout, Poseidon2Field};

use super::definitions::Definition;

/// A row-major matrix.
pub(super) struct Rows<F> {
    pub width: usize,
    pub cells: Vec<F>,
}

impl<F: Copy> Rows<F> {
    pub fn height(&self) -> usize {
        self.cells.len() / self.width.max(1)
    }

    fn row(&self, index: usize) -> &[F] {
        &self.cells[index * self.width..][..self.width]
    }

    pub fn laid_out(&self, layout: MatrixLayout) -> Vec<F> {
        let column = |column| (0..self.height()).map(move |row| self.row(row)[column]);
        match layout {
            MatrixLayout::RowMajor => self.cells.clone(),
            MatrixLayout::ColumnMajor => (0..self.width).flat_map(column).collect(),
        }
    }
}

pub(super) struct Tree<'a, F> {
    /// Each with its height, which one without columns does not show.
    pub matrices: &'a [(usize, Rows<F>)],
    pub cap_height: usize,
    /// The digests from the leaves to the root, padded to powers of two.
    levels: Vec<Vec<Vec<F>>>,
}

impl<'a, F: Poseidon2Field> Tree<'a, F> {
    pub fn new<H: Definition<Field = F>>(
        hash: &H,
        matrices: &'a [(usize, Rows<F>)],
        cap_height: usize,
    ) -> Self {
        let leaves = matrices.iter().map(|&(rows, _)| rows).max().unwrap_or(1);
        let mut levels: Vec<Vec<Vec<F>>> = Vec::new();
        for level in 0..=leaves.next_power_of_two().ilog2() {
            let count = leaves.div_ceil(1 << level);
            let entering: Vec<_> = matrices.iter().filter(|&&(rows, _)| rows == count).collect();
            let node = |index: usize| {
                let row: Vec<F> =
                    entering.iter().flat_map(|(_, one)| one.row(index)).copied().collect();
                let Some(below) = levels.last() else { return hash.row(&row) };
                let children = hash.node(&below[2 * index], &below[2 * index + 1]);
                if entering.is_empty() { children } else { hash.node(&children, &hash.row(&row)) }
            };
            let mut nodes: Vec<_> = (0..count).map(node).collect();
            nodes.resize(count.next_power_of_two(), vec![F::zero(); H::DIGEST_LEN]);
            levels.push(nodes);
        }
        Self { matrices, cap_height, levels }
    }

    fn cap_level(&self) -> usize {
        (self.levels.len() - 1).saturating_sub(self.cap_height)
    }

    pub fn cap(&self) -> Vec<F> {
        self.levels[self.cap_level()].concat()
    }

    pub fn rows(&self, index: usize) -> Vec<Vec<F>> {
        let row = |(rows, matrix): &(usize, Rows<F>)| {
            matrix.row(index * rows.next_power_of_two() / self.levels[0].len()).to_vec()
        };
        self.matrices.iter().map(row).collect()
    }

    pub fn siblings(&self, indices: &[usize]) -> Vec<F> {
        let of_level = |level: usize| {
            let known: BTreeSet<_> = indices.iter().map(|index| index >> level).collect();
            let missing = known.iter().map(|node| node ^ 1).filter(|node| !known.contains(node));
            missing.flat_map(|node| self.levels[level][node].clone()).collect::<Vec<_>>()
        };
        (0..self.cap_level()).flat_map(of_level).collect()
    }
}
