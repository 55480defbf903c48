//! With a limit of almost nothing, a column must still behave as a `Vec`.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use tracewitness_spill::{List, Scatter, Sorted, Sparse, set_limit};

/// A key with few values, and one that tells equal keys apart.
type Pair = (u8, i64);

#[derive(Clone, Debug)]
enum Step {
    Extend(Vec<Pair>),
    Set(Index, Pair),
    Sort(Index, Index),
    Fill(Index, Index, u8),
    Retain(u8),
    Release,
    Forget,
}

fn pairs() -> impl Strategy<Value = Vec<Pair>> {
    prop::collection::vec((0..20_u8, any::<i64>()), 0..150)
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        pairs().prop_map(Step::Extend),
        any::<(Index, Pair)>().prop_map(|(at, pair)| Step::Set(at, pair)),
        any::<[Index; 2]>().prop_map(|[a, b]| Step::Sort(a, b)),
        any::<([Index; 2], u8)>().prop_map(|([a, b], key)| Step::Fill(a, b, key)),
        (0..20_u8).prop_map(Step::Retain),
        Just(Step::Release),
        Just(Step::Forget),
    ]
}

fn config() -> ProptestConfig {
    set_limit(600);
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases: 64, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_column_is_a_vec(blanks in 0..200_usize, steps in prop::collection::vec(step(), 1..12)) {
        let (mut column, mut model) = (List::filled(blanks, (7, 7)), vec![(7, 7); blanks]);
        for step in steps {
            match step {
                Step::Extend(pairs) => {
                    column.extend(pairs.iter().copied());
                    model.extend(pairs);
                }
                Step::Set(at, pair) if !model.is_empty() => {
                    column.set(at.index(model.len()), pair);
                    *at.get_mut(&mut model) = pair;
                }
                Step::Set(..) => {}
                Step::Sort(a, b) => {
                    let [a, b] = [a, b].map(|end| end.index(model.len() + 1));
                    column.sort_range_by_key(a.min(b)..a.max(b), |pair| pair.0);
                    model[a.min(b)..a.max(b)].sort_by_key(|pair| pair.0);
                }
                Step::Fill(a, b, key) => {
                    let [a, b] = [a, b].map(|end| end.index(model.len() + 1));
                    let item = move |place| (key, place as i64);
                    column.fill(a.min(b)..a.max(b), item);
                    model.splice(a.min(b)..a.max(b), (0..a.abs_diff(b)).map(item));
                }
                Step::Retain(key) => {
                    column.retain(|pair| pair.0 != key);
                    model.retain(|pair| pair.0 != key);
                }
                Step::Release => column.release(),
                Step::Forget => column.forget(),
            }
            prop_assert_eq!(&column.iter().collect::<Vec<_>>(), &model);
        }
        let (mut reversed, third) = (Vec::new(), model.len() / 3);
        column.for_each_reversed(|pair| reversed.push(pair));
        prop_assert!(reversed.iter().eq(model.iter().rev()));
        let mut rest = Vec::new();
        column.iter().skip(third).for_each(|pair| rest.push(pair));
        prop_assert_eq!(&rest[..], &model[third..]);
        prop_assert_eq!(&*column.slice(third..2 * third), &model[third..2 * third]);
        prop_assert!((0..=model.len()).all(|at| column.try_get(at) == model.get(at).copied()));
    }

    #[test]
    fn a_cursor_gives_each_item_however_it_moves(
        steps in prop::collection::vec(prop_oneof![9 => 0..4_usize, 1 => 0..500_usize], 0..300),
    ) {
        let column: List<usize> = (0..500).map(|index| 3 * index).collect();
        let (mut cursor, mut index) = (column.cursor(), 0);
        for step in steps {
            index = (index + step + 499) % 500;
            prop_assert_eq!(cursor.get(index), 3 * index);
        }
    }

    #[test]
    fn a_search_is_right_wherever_it_starts(mut pairs in pairs(), keys in any::<[u8; 30]>()) {
        let sorted = Sorted::new(pairs.iter().copied().collect());
        pairs.sort_by_key(|pair| pair.0);
        for key in keys.map(|key| key % 22) {
            let values: Vec<i64> = pairs.iter().filter(|p| p.0 == key).map(|p| p.1).collect();
            prop_assert_eq!(sorted.get(key), values.last().copied());
            prop_assert_eq!(sorted.values(key).collect::<Vec<_>>(), values);
        }
    }

    #[test]
    fn a_sparse_map_is_a_map(pairs in prop::collection::vec((0..500_usize, any::<u16>()), 0..80)) {
        let (mut sparse, mut model) = (Sparse::default(), BTreeMap::new());
        for (id, value) in pairs {
            prop_assert_eq!(sparse.insert(id, value), model.insert(id, value));
        }
        prop_assert!(sparse.iter().eq(model));
    }

    #[test]
    fn dealing_is_a_stable_sort(shares in prop::collection::vec(pairs(), 1..4)) {
        let size = |share: &[Pair], pile: u8| share.iter().filter(|pair| pair.0 == pile).count();
        let sizes = Vec::from_iter(shares.iter().map(|it| (0..20).map(|pile| size(it, pile)).collect()));
        let column = List::dealt(&sizes, (0, 0), |share, piles| {
            shares[share].iter().for_each(|&pair| piles.put(pair.0.into(), pair));
        });
        let mut model = shares.concat();
        model.sort_by_key(|pair| pair.0);
        prop_assert!(column.iter().eq(model));
    }

    #[test]
    fn scattering_puts_each_item_in_its_place(
        order in Just((0..400).collect::<Vec<usize>>()).prop_shuffle(),
        places in prop_oneof![Just(1), Just(400)],
    ) {
        let mut scatter = Scatter::new(order.len(), 0, places);
        order.iter().for_each(|&place| scatter.put(place, 3 * place));
        prop_assert!(scatter.finish().iter().eq((0..400).map(|place| 3 * place)));
    }
}
