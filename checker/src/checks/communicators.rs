//! The property `comm`.

use tracewitness_report::{Cause, Detail, Property, Reason};

use super::arguments::must_have_arguments;
use super::faults::{Faults, Outcome, Reach};
use super::pairs::Pairs;
use crate::truth::NameId;

pub(super) fn check(pairs: &Pairs<'_>, name: NameId, _: Property) -> Outcome {
    if let Some(reason) = pairs.none_in_place(name) {
        return Outcome::skipped(reason);
    }
    let (subject, mut faults) = (pairs.subject, Faults::new(pairs, name));
    // Unless the trace says which number is the world's, one wrong number for all would pass.
    let mut lacks_any = subject.process.world.is_none();
    if pairs.communicators.is_sound(name) {
        return faults.conclude(lacks_any.then_some(Reason::NotInTrace));
    }
    pairs.in_brackets(name, |id, entry, event| {
        let Some(all) = subject.truth.arguments_of(entry) else { return };
        let Some(real) = all.comm else { return };
        match pairs.communicators.given(subject, event) {
            None if subject.process.arguments_of(event).is_empty()
                && must_have_arguments(pairs, name, &all, event) =>
            {
                faults.reported_elsewhere();
            }
            None => lacks_any = true,
            Some(given) if pairs.communicators.is_right(real, given) => {}
            given => {
                let actual = given.filter(|_| given != subject.process.world);
                let cause =
                    if actual.is_some() { Cause::WrongCommunicator } else { Cause::TakenForWorld };
                let detail = || {
                    Some(Detail::Communicator {
                        actual,
                        expected: subject.truth.texts[real].into(),
                    })
                };
                faults.entry(cause, Reach::Layer, (id, entry), detail);
            }
        }
    });
    faults.conclude(lacks_any.then_some(Reason::NotInTrace))
}
