//! Refuses the lookups on which Plonky3's prover would panic.

use hashbrown::HashMap;
use p3_air::symbolic::{AirLayout, BaseEntry, BaseLeaf, SymbolicExpr, SymbolicExpression};
use p3_field::Field;
use p3_lookup::{Kind, Lookup, Lookups};
use provium::{Error, ErrorKind, Result};

/// Refuses tuples of different widths in one lookup or on one bus.
pub fn check_widths<F: Field>(all: &[Lookups<F>]) -> Result<()> {
    let mut buses = HashMap::new();
    for lookup in all.iter().flat_map(|lookups| lookups.iter()) {
        let first = lookup.elements.first().map_or(0, Vec::len);
        let wanted = match &lookup.kind {
            Kind::Global(name) => *buses.entry(name).or_insert(first),
            Kind::Local => first,
        };
        if first != wanted || lookup.elements.iter().any(|tuple| tuple.len() != wanted) {
            let kind = &lookup.kind;
            return Err(Error::invalid(format!("prove: the tuples of {kind:?} differ in width")));
        }
    }
    Ok(())
}

/// Refuses lookups that do not belong to an AIR with this layout.
pub fn check<F: Field>(lookups: &[Lookup<F>], layout: &AirLayout) -> Result<()> {
    let foreign = |index| Error::invalid(format!("prove: lookup {index} does not fit its AIR"));
    for (index, lookup) in lookups.iter().enumerate() {
        let count = lookup.elements.len();
        let flags = lookup.flags.as_ref();
        if lookup.column != index
            || lookup.multiplicities.len() != count
            || flags.is_some_and(|flags| flags.len() != count)
        {
            return Err(foreign(index));
        }
        let lists = lookup.elements.iter().chain([&lookup.multiplicities]).chain(flags);
        let mut pending: Vec<&SymbolicExpression<F>> = lists.flatten().collect();
        while let Some(expression) = pending.pop() {
            match expression {
                SymbolicExpr::Add { x, y, .. }
                | SymbolicExpr::Sub { x, y, .. }
                | SymbolicExpr::Mul { x, y, .. } => pending.extend([&**x, y]),
                SymbolicExpr::Neg { x, .. } => pending.push(x),
                SymbolicExpr::Leaf(BaseLeaf::Variable(variable)) => {
                    let width = match variable.entry {
                        BaseEntry::Main { offset: 0 | 1 } => layout.main_width,
                        BaseEntry::Preprocessed { offset: 0 | 1 } => layout.preprocessed_width,
                        BaseEntry::Public => layout.num_public_values,
                        BaseEntry::Periodic => return Err(periodic(index)),
                        _ => 0,
                    };
                    if variable.index >= width {
                        return Err(foreign(index));
                    }
                }
                SymbolicExpr::Leaf(_) => {}
            }
        }
    }
    Ok(())
}

fn periodic(index: usize) -> Error {
    let message = format!(
        "prove: lookup {index} reads a periodic column, which Plonky3's prover cannot do either; \
         make it a preprocessed one"
    );
    Error::new(ErrorKind::Unsupported, message)
}
