//! Sets of numbers that can be joined.

pub struct DisjointSets {
    parents: Vec<usize>,
}

impl DisjointSets {
    /// Each number below `count` in a set of its own.
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count).collect() }
    }

    /// Returns a member of the joined set.
    pub fn join(&mut self, numbers: impl Iterator<Item = usize>) -> Option<usize> {
        numbers.reduce(|first, second| {
            let (first, second) = (self.leader(first), self.leader(second));
            self.parents[second] = first;
            first
        })
    }

    /// The member that stands for the set.
    pub fn leader(&mut self, mut number: usize) -> usize {
        while self.parents[number] != number {
            self.parents[number] = self.parents[self.parents[number]];
            number = self.parents[number];
        }
        number
    }
}
