//! NAS's random matrix: a weighted sum of the outer products of sparse vectors, plus a diagonal.

/// The weights fall geometrically from 1 to this.
const RECIPROCAL_CONDITION: f64 = 0.1;

/// NAS's linear congruential generator.
struct Random(u64);

impl Random {
    const SEED: u64 = 314_159_265;
    const MULTIPLIER: u64 = 5_u64.pow(13);
    const MODULUS: u64 = 1 << 46;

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
        let weights = std::iter::successors(Some(1.0), |weight| Some(weight * ratio));
        let vectors = (0..order).map(|index| vector(&mut random, order, entries, index));
        let vectors: Vec<(f64, Sparse)> = weights.zip(vectors).collect();
        let mut users = vec![Vec::new(); order];
        for ((_, vector), index) in vectors.iter().zip(0..) {
            vector.iter().for_each(|&(position, _)| users[position].push(index));
        }
        Self { vectors, users, diagonal: RECIPROCAL_CONDITION - shift }
    }

    /// A row of the assembled matrix, in order of the columns.
    pub(super) fn row(&self, row: usize) -> Sparse {
        let mut terms = vec![(row, self.diagonal)];
        for &user in &self.users[row] {
            let (weight, vector) = &self.vectors[user as usize];
            let own = vector.iter().find(|entry| entry.0 == row).expect("a user has this entry").1;
            terms.extend(vector.iter().map(|&(column, value)| (column, value * (weight * own))));
        }
        terms.sort_by_key(|term| term.0);
        let columns = terms.chunk_by(|a, b| a.0 == b.0);
        columns.map(|terms| (terms[0].0, terms.iter().map(|term| term.1).sum())).collect()
    }
}

/// Random values at `entries` different random positions, then one half at `index`.
fn vector(random: &mut Random, order: usize, entries: usize, index: usize) -> Sparse {
    let mut vector = Sparse::with_capacity(entries + 1);
    while vector.len() < entries {
        let value = random.fraction();
        let position = (random.fraction() * order.next_power_of_two() as f64) as usize;
        if position < order && vector.iter().all(|entry| entry.0 != position) {
            vector.push((position, value));
        }
    }
    vector.retain(|entry| entry.0 != index);
    vector.push((index, 0.5));
    vector
}
