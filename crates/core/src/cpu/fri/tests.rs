//! Every step, extension field and level of lanes against the plain formulas.

use crate::__private::fri::{
    BarycentricSums, BarycentricWeights, DeepMatrix, DeepQuotient, DeepTerm, Fold, FriBackend,
    FriStep, InvertDifferences,
};
use crate::__private::{ExtensionField, cell_strides};
use crate::seeded::{assert_canonical, cpus, elements, for_each_extension_field};
use crate::{Backend, Cpu, Goldilocks, Matrix, MatrixLayout, NttField, SliceMut};

/// Rows and columns.
const SHAPES: [(usize, usize); 7] =
    [(1, 1), (2, 17), (16, 16), (37, 5), (70, 131), (5000, 1), (2100, 35)];

fn random<E: ExtensionField>(seed: u64, len: usize) -> Vec<E> {
    E::unflatten(&elements(seed, len * E::DEGREE))
}

/// Element `index` of the subgroup of 2^`bits`, in bit-reversed order.
fn subgroup_element<F: NttField>(bits: u32, index: usize) -> F {
    let exponent = (index as u64).reverse_bits().unbounded_shr(64 - bits);
    F::root_of_unity(bits).unwrap().power(exponent)
}

fn cell<F: NttField>(matrix: Matrix<'_, F>, row: usize, column: usize) -> F {
    let (row_stride, column_stride) = cell_strides(matrix);
    matrix.into_slice().into_host().unwrap()[row * row_stride + column * column_stride]
}

fn for_each_matrix<F: NttField>(check: impl Fn(Matrix<'_, F>)) {
    for (rows, columns) in SHAPES {
        let cells = elements::<F>(1, rows * columns);
        for layout in [MatrixLayout::RowMajor, MatrixLayout::ColumnMajor] {
            check(Matrix::new(&cells, rows, columns, layout).unwrap());
        }
    }
}

/// Checks that `run` takes `before` to `expected` at each level.
fn check<E: ExtensionField>(before: &[E], expected: &[E], run: impl Fn(&Cpu, SliceMut<'_, E>)) {
    for cpu in cpus() {
        let mut output = before.to_vec();
        run(&cpu, (&mut output).into());
        let field = std::any::type_name::<E>();
        assert!(output == expected, "{field}, {:?}, {} outputs", cpu.simd(), output.len());
        assert_canonical(E::flatten(&output));
    }
}

fn step<E: ExtensionField>(cpu: &Cpu, step: FriStep<'_, E>) {
    cpu.fri_step(&cpu.stream(), step).unwrap();
}

fn inverses<E: ExtensionField>() {
    for bits in [0, 1, 4, 11] {
        let x = |row| E::from(E::Base::COSET_SHIFT * subgroup_element(bits, row));
        for point in [random(2, 1)[0], E::zero(), x((1 << bits) - 1)] {
            let inverse = |row| (point - x(row)).reciprocal().unwrap_or_default();
            let expected: Vec<E> = (0..1 << bits).map(inverse).collect();
            check(&random(3, 1 << bits), &expected, |cpu, output| {
                step(cpu, FriStep::InvertDifferences(InvertDifferences { point, output }));
            });
        }
    }
}

#[test]
fn differences_are_inverted_and_zero_stays() {
    for_each_extension_field!(inverses);
}

fn sums<E: ExtensionField>() {
    for_each_matrix(|matrix: Matrix<'_, E::Base>| {
        let rows = 1 << matrix.rows().ilog2();
        let inverses = [random::<E>(2, rows), random(3, rows + 1)];
        let offsets = random::<E>(4, 2);
        let sum = |point: usize, column| {
            let weight = |row: usize| inverses[point][row] - offsets[point];
            (0..rows).fold(E::zero(), |sum, row| sum + weight(row).scale(cell(matrix, row, column)))
        };
        let columns = matrix.columns();
        let expected: Vec<E> = (0..2 * columns).map(|i| sum(i / columns, i % columns)).collect();
        let weights = [0, 1].map(|point| BarycentricWeights {
            inverses: (&inverses[point]).into(),
            offset: offsets[point],
        });
        check(&random(5, 2 * columns), &expected, |cpu, output| {
            step(cpu, FriStep::BarycentricSums(BarycentricSums { matrix, rows, weights, output }));
        });
    });
}

#[test]
fn barycentric_sums_are_those_of_the_first_rows() {
    for_each_extension_field!(sums);
}

fn quotients<E: ExtensionField>() {
    for_each_matrix(|matrix: Matrix<'_, E::Base>| {
        let inverses = [random::<E>(2, matrix.rows()), random(3, matrix.rows() + 1)];
        let powers = random::<E>(4, matrix.columns() + 1);
        let scalars = random::<E>(5, 4);
        let terms = [0, 1].map(|i| DeepTerm {
            inverses: (&inverses[i]).into(),
            scale: scalars[i],
            value: scalars[2 + i],
        });
        let before = random::<E>(6, matrix.rows());
        let mut expected = before.clone();
        for (index, term) in terms.iter().enumerate() {
            for (row, quotient) in expected.iter_mut().enumerate() {
                let products = (0..matrix.columns()).map(|i| powers[i].scale(cell(matrix, row, i)));
                let combined = products.fold(E::zero(), |sum, product| sum + product);
                *quotient += (term.value - term.scale * combined) * inverses[index][row];
            }
            check(&before, &expected, |cpu, output| {
                let alpha_powers = (&powers).into();
                let terms = &terms[..=index];
                step(
                    cpu,
                    FriStep::DeepQuotient(DeepQuotient {
                        matrices: vec![DeepMatrix { matrix, terms: terms.to_vec() }],
                        alpha_powers,
                        output,
                    }),
                );
            });
        }
    });
}

#[test]
fn a_deep_quotient_gains_each_term() {
    for_each_extension_field!(quotients);
}

/// The input is made from its even and odd parts.
fn folds<E: ExtensionField>() {
    for bits in [0, 1, 4, 11] {
        let [even, odd, codeword] = [1, 2, 3].map(|seed| random::<E>(seed, 1 << bits));
        let [beta, factor] = [4, 5].map(|seed| random::<E>(seed, 1)[0]);
        let value = |i: usize| even[i / 2] + odd[i / 2].scale(subgroup_element(bits + 1, i));
        let input: Vec<E> = (0..2 << bits).map(value).collect();
        for addend in [None, Some(((&codeword).into(), factor))] {
            let factor = addend.map_or(E::zero(), |(_, factor)| factor);
            let folded = |i: usize| even[i] + beta * odd[i] + factor * codeword[i];
            let expected: Vec<E> = (0..1 << bits).map(folded).collect();
            check(&even, &expected, |cpu, output| {
                step(cpu, FriStep::Fold(Fold { input: (&input).into(), beta, addend, output }));
            });
        }
    }
}

#[test]
fn a_fold_combines_the_even_and_odd_parts() {
    for_each_extension_field!(folds);
}

#[test]
fn unreduced_words_of_goldilocks_stand_for_their_residues() {
    type Quadratic = crate::__private::Extension<Goldilocks, 2>;
    let words: Vec<_> = (0..64).map(|i| Goldilocks::new(u64::MAX - i)).collect();
    let all = Quadratic::unflatten(&words);
    let terms = &[DeepTerm { inverses: (&all).into(), scale: all[1], value: all[2] }];
    let quotient = |row: usize| {
        let combined = all[0].scale(words[2 * row]) + all[1].scale(words[2 * row + 1]);
        all[row] + (all[2] - all[1] * combined) * all[row]
    };
    check(&all, &(0..32).map(quotient).collect::<Vec<_>>(), |cpu, output| {
        let matrix = Matrix::row_major(&words, 32, 2).unwrap();
        let alpha_powers = (&all).into();
        step(
            cpu,
            FriStep::DeepQuotient(DeepQuotient {
                matrices: vec![DeepMatrix { matrix, terms: terms.to_vec() }],
                alpha_powers,
                output,
            }),
        );
    });
}
