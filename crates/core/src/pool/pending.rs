use std::collections::BTreeMap;
use std::ops::Range;

use crate::memory::Moments;

/// The queued work that still uses freed memory, as disjoint address ranges keyed by their end.
#[derive(Debug, Default)]
pub(crate) struct Pending(BTreeMap<u64, (u64, Moments)>);

impl Pending {
    /// Notes work on `range`, which was allocated until now and so overlaps no other.
    pub fn insert(&mut self, range: Range<u64>, moments: Moments) {
        if !moments.0.is_empty() {
            self.0.insert(range.end, (range.start, moments));
        }
    }

    /// Removes and returns the work on `range`. Neighbouring memory keeps its share.
    pub fn take(&mut self, range: Range<u64>) -> Moments {
        let mut taken = Moments::default();
        while let Some((&end, (start, moments))) = self.0.range_mut(range.start + 1..).next()
            && *start < range.end
        {
            taken.join(moments);
            let before = (*start < range.start).then(|| (*start, moments.clone()));
            if end > range.end {
                *start = range.end;
            } else {
                self.0.remove(&end);
            }
            if let Some(before) = before {
                self.0.insert(range.start, before);
            }
        }
        taken
    }
}
