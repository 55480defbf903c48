//! A sparse matrix, laid out for the product with a vector.
//!
//! The columns are cut into blocks whose part of the vector stays in the first-level cache, and
//! in which 16 bits name a column. Within a block, rows of like length are bundled and advance side
//! by side, one to a vector lane (the sliced ELLPACK layout).

use std::cmp::Reverse;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use multiversion::multiversion;

use super::generator::Sparse;

const BLOCK: usize = 4096;
const LANES: usize = 8;
/// The most rows that are stored together.
pub(super) const MOST_ROWS: usize = 1024;

type Block = [f64; BLOCK];

/// The vector that is multiplied: all threads read it, and then each writes its part.
pub(super) struct Operand(Vec<RwLock<Block>>);

impl Operand {
    pub(super) fn new(order: usize) -> Self {
        Self((0..order.div_ceil(BLOCK)).map(|_| RwLock::new([0.0; BLOCK])).collect())
    }

    /// The values must lie within one block.
    pub(super) fn write(&self, start: usize, values: &[f64]) {
        let mut block = self.0[start / BLOCK].write().unwrap_or_else(PoisonError::into_inner);
        block[start % BLOCK..][..values.len()].copy_from_slice(values);
    }

    pub(super) fn read(&self) -> Vec<RwLockReadGuard<'_, Block>> {
        self.0.iter().map(|block| block.try_read().expect("writing has ended")).collect()
    }
}

/// Rows that advance together. Shorter ones, and lanes without a row, are padded with zeros.
struct Bundle {
    rows: [u16; LANES],
    block: u16,
    length: u16,
}

/// One entry from each row of a bundle.
#[derive(Clone, Copy, Default)]
struct Entries {
    values: [f64; LANES],
    columns: [u16; LANES],
}

/// Consecutive rows of the matrix.
#[derive(Default)]
pub(super) struct Rows {
    bundles: Vec<Bundle>,
    /// Bundle after bundle.
    entries: Vec<Entries>,
}

impl Rows {
    /// Each row must be in order of its columns.
    pub(super) fn new(order: usize, rows: impl Iterator<Item = Sparse>) -> Self {
        let rows: Vec<Sparse> = rows.collect();
        let mut blocks = vec![Vec::new(); order.div_ceil(BLOCK)];
        for (row, index) in rows.iter().zip(0..) {
            for piece in row.chunk_by(|a, b| a.0 / BLOCK == b.0 / BLOCK) {
                blocks[piece[0].0 / BLOCK].push((index, piece));
            }
        }
        blocks.iter_mut().for_each(|pieces| pieces.sort_by_key(|(_, piece)| Reverse(piece.len())));
        let bundles = || blocks.iter().flat_map(|pieces| pieces.chunks(LANES));
        let mut matrix = Self {
            bundles: Vec::with_capacity(bundles().count()),
            entries: Vec::with_capacity(bundles().map(|pieces| pieces[0].1.len()).sum()),
        };
        bundles().for_each(|pieces| matrix.push(pieces));
        matrix
    }

    /// Bundles the pieces that some rows have in one block. The longest comes first.
    fn push(&mut self, pieces: &[(u16, &[(usize, f64)])]) {
        let (longest, start) = (pieces[0].1, self.entries.len());
        self.entries.resize(start + longest.len(), Entries::default());
        let mut rows = [0; LANES];
        for (lane, &(row, piece)) in pieces.iter().enumerate() {
            rows[lane] = row;
            for (entries, &(column, value)) in self.entries[start..].iter_mut().zip(piece) {
                (entries.columns[lane], entries.values[lane]) = ((column % BLOCK) as u16, value);
            }
        }
        let block = (longest[0].0 / BLOCK) as u16;
        self.bundles.push(Bundle { rows, block, length: longest.len() as u16 });
    }

    pub(super) fn multiply(&self, operand: &[RwLockReadGuard<'_, Block>], product: &mut [f64]) {
        multiply(self, operand, product);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
fn multiply(matrix: &Rows, operand: &[RwLockReadGuard<'_, Block>], product: &mut [f64]) {
    product.fill(0.0);
    let mut rest = matrix.entries.as_slice();
    for bundle in &matrix.bundles {
        let block: &Block = &operand[usize::from(bundle.block)];
        let own = rest.split_off(..usize::from(bundle.length)).expect("a bundle has its entries");
        let mut sums = [0.0; LANES];
        for Entries { values, columns } in own {
            for lane in 0..LANES {
                // The remainder changes nothing, and spares a bounds check.
                sums[lane] += values[lane] * block[usize::from(columns[lane]) % BLOCK];
            }
        }
        for (row, sum) in bundle.rows.into_iter().zip(sums) {
            product[usize::from(row)] += sum;
        }
    }
}
