//! A sparse matrix, laid out for the product with a vector.
//!
//! The columns are cut into blocks whose part of the vector stays in the first-level cache, and
//! in which 16 bits name a column. The rows are cut into strips, whose part of the product stays
//! there too. Where a strip crosses a block, rows of like length are bundled and advance side by
//! side, one to a vector lane (the sliced ELLPACK layout).

use std::ops::Range;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use multiversion::multiversion;

use super::generator::Sparse;
use super::memory;

const BLOCK: usize = 4096;
const LANES: usize = 8;
const STRIP: usize = 1024;

type Block = [f64; BLOCK];
/// A row's number in its strip, and its entries in one block.
type Piece<'r> = (u16, &'r [(usize, f64)]);

/// The vector that is multiplied: all threads read it, and then each writes its part.
pub(super) struct Operand(Vec<RwLock<Block>>);

impl Operand {
    pub(super) fn new(order: usize) -> Self {
        Self((0..order.div_ceil(BLOCK)).map(|_| RwLock::new([0.0; BLOCK])).collect())
    }

    pub(super) fn write(&self, mut start: usize, mut values: &[f64]) {
        while !values.is_empty() {
            let mut block = self.0[start / BLOCK].write().unwrap_or_else(PoisonError::into_inner);
            let count = values.len().min(BLOCK - start % BLOCK);
            block[start % BLOCK..][..count].copy_from_slice(&values[..count]);
            (start, values) = (start + count, &values[count..]);
        }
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
    /// Four to a word, which takes one load where they would take four.
    columns: [u64; LANES / 4],
}

struct Strip {
    bundles: Vec<Bundle>,
    /// Where its entries begin.
    start: usize,
}

/// Consecutive rows of the matrix.
#[derive(Default)]
pub(super) struct Rows {
    strips: Vec<Strip>,
    /// Bundle after bundle, in one piece of memory so that it can have huge pages.
    entries: Vec<Entries>,
}

impl Rows {
    /// A row must be in order of its columns. On average it should have at most `length` of them.
    pub(super) fn new(
        rows: Range<usize>,
        length: usize,
        assemble: impl Fn(Range<usize>) -> Vec<Sparse>,
    ) -> Self {
        let entries = memory::on_huge_pages(rows.len() * length / LANES);
        let mut matrix = Self { strips: Vec::new(), entries };
        for first in rows.clone().step_by(STRIP) {
            matrix.push_strip(&assemble(first..rows.end.min(first + STRIP)));
        }
        matrix.entries.shrink_to_fit();
        matrix
    }

    fn push_strip(&mut self, rows: &[Sparse]) {
        // By block, and in each block by length.
        let mut buckets: Vec<Vec<Vec<Piece<'_>>>> = Vec::new();
        for (row, index) in rows.iter().zip(0..) {
            for piece in row.chunk_by(|a, b| a.0 / BLOCK == b.0 / BLOCK) {
                bucket(bucket(&mut buckets, piece[0].0 / BLOCK), piece.len()).push((index, piece));
            }
        }
        let (start, mut bundles) = (self.entries.len(), Vec::new());
        for mut by_length in buckets {
            by_length.reverse();
            for pieces in by_length.concat().chunks(LANES) {
                bundles.push(self.bundle(pieces));
            }
        }
        bundles.shrink_to_fit();
        self.strips.push(Strip { bundles, start });
    }

    /// Bundles the pieces that some rows have in one block. The longest comes first.
    #[inline(always)]
    fn bundle(&mut self, pieces: &[Piece<'_>]) -> Bundle {
        let (longest, start) = (pieces[0].1, self.entries.len());
        self.entries.resize(start + longest.len(), Entries::default());
        let mut rows = [0; LANES];
        for (lane, &(row, piece)) in pieces.iter().enumerate() {
            rows[lane] = row;
            for (entries, &(column, value)) in self.entries[start..].iter_mut().zip(piece) {
                entries.columns[lane / 4] |= ((column % BLOCK) as u64) << (16 * (lane % 4));
                entries.values[lane] = value;
            }
        }
        let block = (longest[0].0 / BLOCK) as u16;
        Bundle { rows, block, length: longest.len() as u16 }
    }

    /// The order of the strips matters only to the cache.
    pub(super) fn multiply(
        &self,
        operand: &[RwLockReadGuard<'_, Block>],
        product: &mut [f64],
        backwards: bool,
    ) {
        let strips = self.strips.iter().zip(product.chunks_mut(STRIP));
        let each = |(strip, product): (&Strip, &mut [f64])| {
            let mut sums = [0.0; STRIP];
            multiply(&strip.bundles, &self.entries[strip.start..], operand, &mut sums);
            product.copy_from_slice(&sums[..product.len()]);
        };
        if backwards { strips.rev().for_each(each) } else { strips.for_each(each) }
    }
}

/// The bucket at `index`, after adding empty ones as far as that.
#[inline(always)]
fn bucket<T>(buckets: &mut Vec<Vec<T>>, index: usize) -> &mut Vec<T> {
    while buckets.len() <= index {
        buckets.push(Vec::new());
    }
    &mut buckets[index]
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
fn multiply(
    bundles: &[Bundle],
    entries: &[Entries],
    operand: &[RwLockReadGuard<'_, Block>],
    product: &mut [f64; STRIP],
) {
    let mut rest = entries;
    for bundle in bundles {
        let block: &Block = &operand[usize::from(bundle.block)];
        let own = rest.split_off(..usize::from(bundle.length)).expect("a bundle has its entries");
        let mut sums = [0.0; LANES];
        for entries in own {
            memory::prefetch_beyond(entries);
            for (lane, sum) in sums.iter_mut().enumerate() {
                // The remainder changes nothing, and spares a bounds check.
                let column = (entries.columns[lane / 4] >> (16 * (lane % 4))) as usize % BLOCK;
                *sum += entries.values[lane] * block[column];
            }
        }
        for (row, sum) in bundle.rows.into_iter().zip(sums) {
            product[usize::from(row) % STRIP] += sum;
        }
    }
}
