//! Every level of lanes against the scalar permutation.

use crate::__private::StarkField;
use crate::seeded::{assert_canonical, cpus, elements};
use crate::{
    BabyBear, Backend, Goldilocks, KoalaBear, Matrix, MatrixLayout, MatrixMut, MerkleBackend,
    MerkleHash, Poseidon2, Poseidon2Backend, Poseidon2Hash, ProofOfWork, Stream,
};

const LAYOUTS: [MatrixLayout; 2] = [MatrixLayout::RowMajor, MatrixLayout::ColumnMajor];

fn permutations<F: StarkField>() -> impl Iterator<Item = Poseidon2<F>> {
    let shapes = F::POSEIDON2_WIDTHS.iter().flat_map(|&width| [(width, 8, 21), (width, 2, 0)]);
    shapes.map(|(width, full, partial)| {
        Poseidon2::new(width, &elements(1, full * width), &elements(2, partial)).unwrap()
    })
}

fn laid_out<F: Copy>(rows: &[F], columns: usize, layout: MatrixLayout) -> Vec<F> {
    let column = |index: usize| rows[index..].iter().step_by(columns).copied();
    match layout {
        MatrixLayout::RowMajor => rows.to_vec(),
        MatrixLayout::ColumnMajor => (0..columns).flat_map(column).collect(),
    }
}

fn assert_same<F: StarkField>(actual: &[F], expected: &[F], case: &str) {
    assert!(actual == expected, "{} {case}", F::NAME);
    assert_canonical(actual);
}

fn check_states<F: StarkField>(permutation: &Poseidon2<F>, states: &[F]) {
    let width = permutation.width();
    let mut expected = states.to_vec();
    expected.chunks_mut(width).for_each(|state| permutation.permute(state));
    let mut one_by_one = states.to_vec();
    one_by_one.chunks_mut(width).for_each(|state| permutation.permute_one(state));
    assert_same(&one_by_one, &expected, "one by one");
    for (cpu, layout) in cpus().flat_map(|cpu| LAYOUTS.map(|layout| (cpu.clone(), layout))) {
        let mut cells = laid_out(states, width, layout);
        let matrix = MatrixMut::new(&mut cells, states.len() / width, width, layout).unwrap();
        cpu.permute(&cpu.stream(), permutation, matrix).unwrap();
        let case = format!("{:?} {layout:?} {width}", cpu.simd());
        assert_same(&cells, &laid_out(&expected, width, layout), &case);
    }
}

fn check_permutations<F: StarkField>() {
    for permutation in permutations::<F>() {
        for rows in [1, 17, 300] {
            check_states(&permutation, &elements(3, rows * permutation.width()));
        }
        check_states(&permutation, &vec![-F::one(); permutation.width()]);
    }
}

#[test]
fn lanes_permute_as_scalars_do() {
    check_permutations::<BabyBear>();
    check_permutations::<KoalaBear>();
    check_permutations::<Goldilocks>();
}

#[test]
fn unreduced_words_of_goldilocks_stand_for_their_residues() {
    let words = |len: u64| (0..len).map(|i| Goldilocks::new(u64::MAX - i)).collect::<Vec<_>>();
    let permutation = Poseidon2::new(8, &words(64), &words(22)).unwrap();
    check_states(&permutation, &words(8 * 19));
}

fn row_digest<F: StarkField>(hash: &Poseidon2Hash<F>, row: &[F]) -> Vec<F> {
    let mut state = vec![F::zero(); hash.state_len()];
    for block in row.chunks(hash.rate()) {
        state[..block.len()].copy_from_slice(block);
        hash.rows().permute(&mut state);
    }
    state[..Poseidon2Hash::<F>::DIGEST_LEN].to_vec()
}

fn node_digest<F: StarkField>(hash: &Poseidon2Hash<F>, left: &[F], right: &[F]) -> Vec<F> {
    let mut state = [left, right].concat();
    hash.nodes().permute(&mut state);
    state[..left.len()].to_vec()
}

/// A matrix of `rows`, which comes in `pieces` of columns, and one of half as many rows.
fn check_tree<F: StarkField>(hash: &Poseidon2Hash<F>, rows: usize, pieces: &[usize]) {
    let columns: usize = pieces.iter().sum();
    let tall = elements::<F>(4, rows * columns);
    let short = elements::<F>(5, rows.div_ceil(2) * 3);
    let mut level: Vec<_> = tall.chunks(columns).map(|row| row_digest(hash, row)).collect();
    let mut injected = short.chunks(3).map(|row| row_digest(hash, row));
    let missing = vec![F::zero(); Poseidon2Hash::<F>::DIGEST_LEN];
    while level.len() > 1 {
        let parent = |pair: &[Vec<F>]| {
            let node = node_digest(hash, &pair[0], pair.get(1).unwrap_or(&missing));
            injected.next().map(|row| node_digest(hash, &node, &row)).unwrap_or(node)
        };
        level = level.chunks(2).map(parent).collect();
    }
    for (cpu, layout) in cpus().flat_map(|cpu| LAYOUTS.map(|layout| (cpu.clone(), layout))) {
        let stream = cpu.stream();
        let shapes = [(rows, columns), (rows.div_ceil(2), 3)];
        let mut builder = cpu.merkle_builder(&stream, hash, &shapes, 0).unwrap();
        let mut first = 0;
        for &len in pieces {
            let piece: Vec<_> = tall.chunks(columns).flat_map(|row| &row[first..][..len]).collect();
            let cells: Vec<F> = laid_out(&piece, len, layout).into_iter().copied().collect();
            builder.absorb(Matrix::new(&cells, rows, len, layout).unwrap()).unwrap();
            first += len;
        }
        builder.absorb(Matrix::row_major(&short, rows.div_ceil(2), 3).unwrap()).unwrap();
        let root = stream.download(builder.finish().unwrap().cap()).unwrap();
        assert_same(&root, &level[0], &format!("{:?} {layout:?} {rows} {pieces:?}", cpu.simd()));
    }
}

fn check_trees<F: StarkField>() {
    for permutation in permutations::<F>().step_by(2) {
        let hash = Poseidon2Hash::new(permutation, permutations().next().unwrap()).unwrap();
        for rows in [2, 37, 600] {
            for pieces in [&[1][..], &[16], &[37], &[3, 1, 20, 8], &[16, 17]] {
                check_tree(&hash, rows, pieces);
            }
        }
    }
}

#[test]
fn lanes_make_the_trees_that_scalars_do() {
    check_trees::<BabyBear>();
    check_trees::<KoalaBear>();
    check_trees::<Goldilocks>();
}

fn check_grinding<F: StarkField>() {
    for permutation in permutations::<F>().step_by(2) {
        let state = elements::<F>(6, permutation.width());
        for bits in [0, 1, 5, 11] {
            let is_witness = |&candidate: &F| {
                let mut state = state.clone();
                state[2] = candidate;
                permutation.permute(&mut state);
                state[7].to_limbs()[0].trailing_zeros() >= bits
            };
            let smallest = (0..).map(F::from).find(is_witness).unwrap();
            for cpu in cpus() {
                let work = ProofOfWork { state: &state, slot: 2, sample: 7, bits };
                assert_eq!(cpu.grind(&cpu.stream(), &permutation, work).unwrap(), smallest);
            }
        }
    }
}

#[test]
fn grinding_finds_the_smallest_witness() {
    check_grinding::<BabyBear>();
    check_grinding::<KoalaBear>();
    check_grinding::<Goldilocks>();
}
