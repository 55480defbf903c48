//! What was not checked in each output. In a large run, nearly all outputs say the same.

use std::path::Path;

use tracewitness_report::NotChecked;
use tracewitness_trace::collections::HashMap;

/// An entry that more outputs have is listed once, with no rank and no file.
const MOST_PLACES: usize = 1000;

#[derive(Default)]
pub(super) struct Notes {
    entries: Vec<Option<NotChecked>>,
    /// Where each is in `entries`, until it has too many places.
    places: HashMap<NotChecked, Vec<usize>>,
}

impl Notes {
    pub(super) fn add(&mut self, entry: NotChecked, rank: u32, file: &Path) {
        let places = self.places.entry(entry.clone()).or_default();
        if places.len() > MOST_PLACES {
            return;
        }
        places.push(self.entries.len());
        self.entries.push(Some(entry.clone().at(Some(rank), file)));
        if places.len() > MOST_PLACES {
            places.iter().for_each(|&place| self.entries[place] = None);
            self.entries[places[0]] = Some(entry);
        }
    }

    pub(super) fn finish(self) -> impl Iterator<Item = NotChecked> {
        self.entries.into_iter().flatten()
    }
}

#[cfg(test)]
mod tests {
    use tracewitness_report::Reason;

    use super::*;

    #[test]
    fn only_an_entry_of_very_many_outputs_loses_its_places() {
        let (mut notes, most) = (Notes::default(), MOST_PLACES as u32);
        for rank in 0..most + 2 {
            notes.add(NotChecked::new(Reason::NotInTrace), rank, Path::new("trace"));
            if rank < most {
                notes.add(NotChecked::new(Reason::Unwitnessed), rank, Path::new("trace"));
            }
        }
        let entries: Vec<NotChecked> = notes.finish().collect();
        assert_eq!(entries[0], NotChecked::new(Reason::NotInTrace));
        assert!(entries[1..].iter().map(|entry| entry.rank).eq((0..most).map(Some)));
    }
}
