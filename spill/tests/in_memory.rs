//! Columns that are large enough for huge pages, and stay in memory.

use tracewitness_spill::{List, has_spilled};

#[test]
fn a_column_keeps_its_items_as_it_grows_onto_huge_pages() {
    let mut column = List::default();
    (0..1_500_000_u64).for_each(|item| _ = column.push(item));
    column.retain(|item| *item % 3 == 0);
    assert!(column.iter().eq((0..1_500_000).step_by(3)));
    assert!(!has_spilled());
}

#[test]
fn shares_that_are_dealt_at_once_keep_their_order_in_each_pile() {
    let column = List::dealt(&vec![vec![100_000; 3]; 4], 0, |share, piles| {
        (share * 300_000..(share + 1) * 300_000).for_each(|item| piles.put(item % 3, item));
    });
    assert!(column.iter().eq((0..3).flat_map(|pile| (pile..1_200_000).step_by(3))));
    assert!(!has_spilled());
}

#[test]
#[should_panic(expected = "a pile has gaps")]
fn no_place_stays_unwritten() {
    List::dealt(&[vec![1], vec![2]], 0, |_, piles| piles.put(0, 7));
}
