//! Ranges of addresses: merging them, subtracting them, and a table of disjoint ones.

use std::collections::BTreeMap;
use std::ops::Range;

pub(super) use crate::queue::overlap;

pub(crate) type Addresses = Range<usize>;

pub(super) fn contains(outer: &Addresses, inner: &Addresses) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// The same addresses as sorted, disjoint ranges. Ranges that only touch stay apart, since they
/// may be different allocations.
pub(super) fn merged(spans: impl IntoIterator<Item = Addresses>) -> Vec<Addresses> {
    let mut spans: Vec<_> = spans.into_iter().filter(|span| !span.is_empty()).collect();
    spans.sort_unstable_by_key(|span| span.start);
    spans.dedup_by(|next, previous| {
        let joins = overlap(previous, next);
        if joins {
            previous.end = previous.end.max(next.end);
        }
        joins
    });
    spans
}

/// The parts of `span` that none of `others` covers.
pub(super) fn uncovered(span: Addresses, others: &[Addresses]) -> Vec<Addresses> {
    let mut gaps = Vec::new();
    let mut start = span.start;
    for other in merged(others.iter().filter(|other| overlap(other, &span)).cloned()) {
        gaps.push(start..other.start);
        start = other.end;
    }
    gaps.push(start..span.end);
    gaps.retain(|gap| !gap.is_empty());
    gaps
}

/// Values under disjoint, non-empty ranges.
pub(super) struct RangeTable<V> {
    by_start: BTreeMap<usize, (usize, V)>,
}

impl<V> RangeTable<V> {
    pub(super) const fn new() -> Self {
        Self {
            by_start: BTreeMap::new(),
        }
    }

    pub(super) fn drain(&mut self) -> impl Iterator<Item = (Addresses, V)> + use<V> {
        let entries = std::mem::take(&mut self.by_start).into_iter();
        entries.map(|(start, (end, value))| (start..end, value))
    }

    pub(super) fn insert(&mut self, span: Addresses, value: V) {
        assert!(
            !span.is_empty() && self.overlapping(&span).next().is_none(),
            "ranges in a table are disjoint"
        );
        self.by_start.insert(span.start, (span.end, value));
    }

    pub(super) fn remove(&mut self, start: usize) -> Option<V> {
        self.by_start.remove(&start).map(|(_, value)| value)
    }

    /// The entries that share an address with `span`, from the highest down.
    pub(super) fn overlapping(&self, span: &Addresses) -> impl Iterator<Item = (Addresses, &V)> {
        let entries = self
            .by_start
            .range(..span.end)
            .rev()
            .map(|(start, (end, value))| (*start..*end, value));
        entries.take_while(|(entry, _)| overlap(entry, span))
    }

    /// The entry that holds all of `span`.
    pub(super) fn containing(&mut self, span: &Addresses) -> Option<(Addresses, &mut V)> {
        let (start, (end, value)) = self.by_start.range_mut(..=span.start).next_back()?;
        contains(&(*start..*end), span).then_some((*start..*end, value))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn random_span(random: &mut fastrand::Rng) -> Addresses {
        let start = random.usize(0..100);
        start..start + random.usize(0..20)
    }

    fn addresses(spans: &[Addresses]) -> BTreeSet<usize> {
        spans.iter().cloned().flatten().collect()
    }

    #[test]
    fn merging_and_subtracting_agree_with_sets() {
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let spans: Vec<_> = (0..random.usize(0..8))
                .map(|_| random_span(&mut random))
                .collect();
            let joined = merged(spans.clone());
            assert_eq!(addresses(&joined), addresses(&spans), "seed {seed}");
            assert!(
                joined.windows(2).all(|pair| pair[0].end <= pair[1].start),
                "seed {seed}"
            );
            let is_whole = |span: &Addresses| {
                span.is_empty() || joined.iter().any(|outer| contains(outer, span))
            };
            assert!(spans.iter().all(is_whole), "seed {seed}");

            let span = random_span(&mut random);
            let expected = &span.clone().collect() - &addresses(&spans);
            assert_eq!(addresses(&uncovered(span, &spans)), expected, "seed {seed}");
        }
    }

    #[test]
    fn the_table_agrees_with_a_list() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut table, mut list) = (RangeTable::new(), Vec::<Addresses>::new());
            for _ in 0..100 {
                let span = random_span(&mut random);
                let mut expected: Vec<_> = list
                    .iter()
                    .filter(|entry| (*entry).clone().any(|a| span.contains(&a)))
                    .cloned()
                    .collect();
                expected.sort_by_key(|entry| std::cmp::Reverse(entry.start));
                let found: Vec<_> = table.overlapping(&span).map(|(entry, _)| entry).collect();
                assert_eq!(found, expected, "seed {seed}");
                if span.is_empty() {
                    continue;
                }
                let outer = expected
                    .iter()
                    .find(|entry| span.clone().all(|a| entry.contains(&a)));
                assert_eq!(
                    table.containing(&span).map(|(entry, _)| entry).as_ref(),
                    outer,
                    "seed {seed}"
                );
                if let Some(victim) = expected.first() {
                    assert_eq!(table.remove(victim.start), Some(victim.end));
                    list.retain(|entry| entry != victim);
                } else {
                    table.insert(span.clone(), span.end);
                    list.push(span);
                }
            }
        }
    }
}
