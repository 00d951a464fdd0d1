use std::ops::Range;

/// Size classes with a hint of their own. Longer requests share the last.
const CLASSES: usize = 16;

/// One bit for each unit of a slab, set while the unit is allocated.
#[derive(Clone, Debug)]
pub(super) struct Bitmap {
    words: Vec<u64>,
    len: usize,
    used: usize,
    /// No free run of 2^k units or more starts before `hints[k]`.
    hints: [usize; CLASSES],
    /// No free run is longer than this.
    bound: usize,
}

impl Bitmap {
    pub fn new(len: usize) -> Self {
        Self { words: vec![0; len.div_ceil(64)], len, used: 0, hints: [0; CLASSES], bound: len }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// Allocates the first run of `count` free units.
    #[inline]
    pub fn take(&mut self, count: usize) -> Option<usize> {
        if count > self.bound { None } else { self.search(count) }
    }

    fn search(&mut self, count: usize) -> Option<usize> {
        let class = class_of(count);
        let mut first_of_class = self.len;
        // The runs before the hint are shorter than the class.
        let mut found = None;
        let mut longest = (1 << class) - 1;
        for run in self.free_runs(self.hints[class]) {
            if run.len() >> class != 0 {
                first_of_class = first_of_class.min(run.start);
            }
            if run.len() >= count {
                found = Some(run.start);
                break;
            }
            longest = longest.max(run.len());
        }
        self.hints[class] = first_of_class;
        match found {
            Some(start) => {
                self.flip(start..start + count);
                self.used += count;
                self.bound = self.bound.min(self.len - self.used);
            }
            None => self.bound = longest,
        }
        found
    }

    /// Allocates the first free runs of whole pages of `page` units, up to `most` pages in all.
    pub fn take_pages(&mut self, page: usize, mut most: usize) -> Vec<Range<usize>> {
        let whole_pages = |run: Range<usize>| {
            let first = run.start.div_ceil(page);
            let count = (run.end / page).saturating_sub(first).min(most);
            most -= count;
            (count > 0).then(|| first * page..(first + count) * page)
        };
        let runs: Vec<_> = self.free_runs(0).filter_map(whole_pages).collect();
        for run in &runs {
            self.flip(run.clone());
            self.used += run.len();
        }
        runs
    }

    /// Frees units that were taken.
    pub fn give(&mut self, units: Range<usize>) {
        self.flip(units.clone());
        self.used -= units.len();
        let run = self.run_start(units.start)..self.run_end(units.end);
        self.bound = self.bound.max(run.len());
        for hint in &mut self.hints[..=class_of(run.len())] {
            *hint = run.start.min(*hint);
        }
    }

    pub fn largest_free_run(&self) -> usize {
        self.free_runs(0).map(|run| run.len()).max().unwrap_or(0)
    }

    /// The free runs from `from` on. The last may be empty.
    fn free_runs(&self, from: usize) -> impl Iterator<Item = Range<usize>> {
        let load = |index: usize| self.words.get(index).copied().unwrap_or(u64::MAX);
        let mut index = from / 64;
        let mut word = load(index) | ((1 << (from % 64)) - 1);
        // A bit for each unit of the word that differs from the unit before it.
        let mut edges = word ^ (word << 1 | 1);
        let mut next_edge = move || {
            while edges == 0 {
                if index == self.words.len() {
                    return None;
                }
                let before = word >> 63;
                index += 1;
                word = load(index);
                edges = word ^ (word << 1 | before);
            }
            let edge = index * 64 + edges.trailing_zeros() as usize;
            edges &= edges - 1;
            Some(edge.min(self.len))
        };
        std::iter::from_fn(move || Some(next_edge()?..next_edge()?))
    }

    /// The first allocated unit from `from` on, or the length.
    fn run_end(&self, from: usize) -> usize {
        let index = from / 64;
        let end = match self.words.get(index).map(|word| word >> (from % 64)) {
            None => return self.len,
            Some(0) => (index + 1..self.words.len())
                .find(|&index| self.words[index] != 0)
                .map_or(self.len, |index| index * 64 + self.words[index].trailing_zeros() as usize),
            Some(above) => from + above.trailing_zeros() as usize,
        };
        end.min(self.len)
    }

    /// The start of the free run that holds `unit`.
    fn run_start(&self, unit: usize) -> usize {
        let past_top_bit =
            |index: usize, word: u64| index * 64 + 64 - word.leading_zeros() as usize;
        let index = unit / 64;
        match self.words[index] & ((1 << (unit % 64)) - 1) {
            0 => (self.words[..index].iter().rposition(|&word| word != 0))
                .map_or(0, |index| past_top_bit(index, self.words[index])),
            below => past_top_bit(index, below),
        }
    }

    fn flip(&mut self, units: Range<usize>) {
        let first = units.start / 64;
        let last = (units.end - 1) / 64;
        for word in &mut self.words[first..=last] {
            *word = !*word;
        }
        self.words[first] ^= (1 << (units.start % 64)) - 1;
        self.words[last] ^= !1 << ((units.end - 1) % 64);
    }
}

fn class_of(count: usize) -> usize {
    (count.ilog2() as usize).min(CLASSES - 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded::cases(256))]

        #[test]
        fn takes_the_first_fit_as_a_list_of_booleans_does(
            len in 1..700usize,
            steps in prop::collection::vec((any::<bool>(), 0..8u32, 0..1000usize), 0..200),
        ) {
            let mut bitmap = Bitmap::new(len);
            let mut model = vec![false; len];
            let mut live = Vec::<Range<usize>>::new();
            for (frees, scale, choice) in steps {
                if frees && !live.is_empty() {
                    let units = live.swap_remove(choice % live.len());
                    model[units.clone()].fill(false);
                    bitmap.give(units);
                } else {
                    let count = 1 + choice % (1 << scale);
                    let expected = model.windows(count).position(|run| !run.contains(&true));
                    prop_assert_eq!(bitmap.take(count), expected);
                    if let Some(start) = expected {
                        model[start..start + count].fill(true);
                        live.push(start..start + count);
                    }
                }
                let largest = model.split(|&used| used).map(<[bool]>::len).max();
                prop_assert_eq!(Some(bitmap.largest_free_run()), largest);
                prop_assert_eq!(bitmap.used(), model.iter().filter(|&&used| used).count());
            }
        }
    }
}
