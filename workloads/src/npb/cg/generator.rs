//! NAS's random matrix: a weighted sum of the outer products of sparse vectors, plus a diagonal.

use std::mem::take;
use std::ops::Range;

/// The weights fall geometrically from 1 to this.
const RECIPROCAL_CONDITION: f64 = 0.1;

/// NAS's linear congruential generator.
struct Random(u64);

impl Random {
    const SEED: u64 = 314_159_265;
    const MULTIPLIER: u64 = 5_u64.pow(13);
    const MODULUS: u64 = 1 << 46;

    #[inline(always)]
    fn fraction(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(Self::MULTIPLIER) % Self::MODULUS;
        self.0 as f64 / Self::MODULUS as f64
    }
}

/// A sparse vector, as positions and values.
pub(super) type Sparse = Vec<(usize, f64)>;

pub(super) struct Generator {
    /// Each with its weight.
    vectors: Vec<(f64, Sparse)>,
    /// For each position, the vectors that have an entry there.
    users: Vec<Vec<u32>>,
    diagonal: f64,
}

impl Generator {
    pub(super) fn new(order: usize, entries: usize, shift: f64) -> Self {
        let mut random = Random(Random::SEED);
        // The benchmark discards the first number.
        random.fraction();
        let ratio = RECIPROCAL_CONDITION.powf(1.0 / order as f64);
        let (mut vectors, mut weight) = (Vec::with_capacity(order), 1.0);
        let mut users = Vec::new();
        users.resize_with(order, || Vec::with_capacity(2 * entries));
        for index in 0..order {
            let vector = vector(&mut random, order, entries, index);
            vector.iter().for_each(|&(position, _)| users[position].push(index as u32));
            vectors.push((weight, vector));
            weight *= ratio;
        }
        Self { vectors, users, diagonal: RECIPROCAL_CONDITION - shift }
    }

    /// Some rows of the assembled matrix, each in order of its columns.
    pub(super) fn rows(&self, rows: Range<usize>) -> Vec<Sparse> {
        let mut sums = Accumulator::new(self.users.len());
        let mut assembled = Vec::with_capacity(rows.len());
        for row in rows {
            sums.add(row, self.diagonal);
            for &user in &self.users[row] {
                let (weight, vector) = &self.vectors[user as usize];
                let own = vector.iter().find(|entry| entry.0 == row).expect("a user has it").1;
                vector.iter().for_each(|&(column, value)| sums.add(column, value * (weight * own)));
            }
            assembled.push(sums.take());
        }
        assembled
    }
}

/// A sparse accumulator: it adds up a row's terms in any order, and needs no sort.
struct Accumulator {
    sums: Vec<f64>,
    /// One bit for each column that has a term.
    occupied: Vec<u64>,
    terms: usize,
}

impl Accumulator {
    fn new(order: usize) -> Self {
        Self { sums: vec![0.0; order], occupied: vec![0; order.div_ceil(64)], terms: 0 }
    }

    #[inline(always)]
    fn add(&mut self, column: usize, value: f64) {
        self.sums[column] += value;
        self.occupied[column / 64] |= 1 << (column % 64);
        self.terms += 1;
    }

    /// Gives the row, and starts the next.
    #[inline(always)]
    fn take(&mut self) -> Sparse {
        let mut row = Sparse::with_capacity(take(&mut self.terms));
        for (index, bits) in self.occupied.iter_mut().enumerate() {
            while *bits != 0 {
                let column = 64 * index + bits.trailing_zeros() as usize;
                row.push((column, take(&mut self.sums[column])));
                *bits &= *bits - 1;
            }
        }
        row
    }
}

/// Random values at `entries` different random positions, then one half at `index`.
#[inline(always)]
fn vector(random: &mut Random, order: usize, entries: usize, index: usize) -> Sparse {
    let mut vector = Sparse::with_capacity(entries + 1);
    while vector.len() < entries {
        let value = random.fraction();
        let position = (random.fraction() * order.next_power_of_two() as f64) as usize;
        if position < order && vector.iter().all(|entry| entry.0 != position) {
            vector.push((position, value));
        }
    }
    if let Some(at) = vector.iter().position(|entry| entry.0 == index) {
        vector.swap_remove(at);
    }
    vector.push((index, 0.5));
    vector
}
