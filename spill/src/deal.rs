//! Dealing items onto piles that lie one after the other in a column, as a counting sort does.

use std::mem::MaybeUninit;
use std::panic::resume_unwind;
use std::slice::IterMut;

use crate::{Column, Index, Item, Scatter};

/// Puts one share of the items onto their piles.
pub struct Dealer<'a, I, T>(Piles<'a, I, T>);

enum Piles<'a, I, T> {
    /// The places that are still free in each.
    Memory(Vec<IterMut<'a, MaybeUninit<T>>>),
    /// With the next place in each.
    Spilled(&'a mut Scatter<I, T>, &'a mut [usize]),
}

impl<I: Index, T: Item> Dealer<'_, I, T> {
    /// Adds an item to a pile.
    #[inline(always)]
    pub fn put(&mut self, pile: usize, item: T) {
        match &mut self.0 {
            Piles::Memory(free) => _ = free[pile].next().expect("the pile is full").write(item),
            Piles::Spilled(scatter, next) => {
                scatter.put(next[pile].into(), item);
                next[pile] += 1;
            }
        }
    }
}

impl<I: Index, T: Item + Send> Column<I, T> {
    /// Calls `deal` for each share, which must put `sizes[share][pile]` items on each pile. In a
    /// pile, the shares keep their order. If the column fits in memory, they are dealt at once.
    pub fn dealt(
        sizes: &[Vec<usize>],
        blank: T,
        deal: impl Fn(usize, &mut Dealer<'_, I, T>) + Sync,
    ) -> Self {
        let (len, piles) = (sizes.iter().flatten().sum(), sizes.first().map_or(0, Vec::len));
        let mut column = Self::with_capacity(len);
        let Some(memory) = column.in_memory() else {
            let (mut scatter, mut next, mut start) = (Scatter::new(len, blank, piles), vec![], 0);
            for pile in 0..piles {
                next.push(start);
                start += sizes.iter().map(|share| share[pile]).sum::<usize>();
            }
            for share in 0..sizes.len() {
                deal(share, &mut Dealer(Piles::Spilled(&mut scatter, &mut next)));
            }
            return scatter.finish();
        };
        let mut free = &mut memory.spare_capacity_mut()[..len];
        let mut shares = Vec::from_iter(sizes.iter().map(|_| Vec::with_capacity(piles)));
        for pile in 0..piles {
            for (share, sizes) in shares.iter_mut().zip(sizes) {
                share.extend(free.split_off_mut(..sizes[pile]).map(<[_]>::iter_mut));
            }
        }
        assert!(free.is_empty(), "the shares have different piles");
        let deal = &|(share, free)| {
            let mut dealer = Dealer(Piles::Memory(free));
            deal(share, &mut dealer);
            let is_full = |free: &[IterMut<'_, _>]| free.iter().all(|pile| pile.len() == 0);
            assert!(matches!(dealer.0, Piles::Memory(free) if is_full(&free)), "a pile has gaps");
        };
        let mut shares = shares.into_iter().enumerate();
        let own = shares.next();
        std::thread::scope(|scope| {
            let others = Vec::from_iter(shares.map(|share| scope.spawn(move || deal(share))));
            own.into_iter().for_each(deal);
            others
                .into_iter()
                .for_each(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)));
        });
        // SAFETY: the shares cover the first `len` places, and each has written all of its own.
        unsafe { memory.set_len(len) };
        column
    }
}
