//! Arrays that move to a temporary file when they outgrow a memory limit.
//!
//! Whatever has an item for each event is a [`Column`], so one algorithm serves a small trace in
//! memory and a huge one on disk. On disk a column is fast in order, and at up to a few hundred
//! places that each move in order. Jumping about costs the reading of a page each time, so an item
//! should carry what its users need, and not point into a column that has another order.

mod budget;
mod column;
mod cursor;
mod deal;
mod file;
mod huge_pages;
mod maps;
mod pages;
mod sort;
mod striped;

pub use budget::{DEFAULT_LIMIT, Share, is_tight, set_limit};
pub use column::{Column, Items, List, blocks};
pub use cursor::Cursor;
pub use deal::Dealer;
pub use file::{Failure, catch, has_spilled};
pub use maps::{Set, Sorted, Sparse};
pub use sort::Scatter;
pub use striped::Striped;

/// What a column can hold. Derive `bitcode`'s `Encode` and `Decode` for it.
pub trait Item: Copy + bitcode::Encode + bitcode::DecodeOwned + 'static {}

impl<T: Copy + bitcode::Encode + bitcode::DecodeOwned + 'static> Item for T {}

/// What numbers a column's items.
pub trait Index: Copy + From<usize> + Into<usize> {}

impl<I: Copy + From<usize> + Into<usize>> Index for I {}
