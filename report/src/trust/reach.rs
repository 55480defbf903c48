//! How far a fault reaches beyond the events that show it.

use crate::cause::Cause;
use crate::kind::Kind;
use crate::property::Property;

/// What a fault leaves untrustworthy.
pub(super) enum Reach {
    /// These properties of its own names. The profiler lacks something for just those calls.
    Names(&'static [Property]),
    /// One property of its whole layer, or of all layers: it could have struck any name.
    Layer(Property),
    /// All of its own run, or of one layer there: an output is absent. A user sees that at once, so
    /// it casts no doubt on the runs that have theirs.
    Run,
    /// Something that is no property of an event.
    Other(&'static str),
}

pub(super) fn of(cause: &Cause) -> Reach {
    use Property::*;
    match cause {
        Cause::NeverRecorded | Cause::Misnamed { .. } | Cause::OtherName { .. } => {
            Reach::Names(&[Count])
        }
        Cause::NoArguments => Reach::Names(&[Peer, Root, Tag, Comm, Bytes]),
        Cause::WrongValue { field } => Reach::Layer(*field),
        Cause::WrongCommunicator | Cause::TakenForWorld => Reach::Layer(Comm),
        Cause::NoLaunchCall | Cause::WrongLaunchCall => Reach::Layer(Correlation),
        Cause::ImpossibleShape | Cause::WrongShape => Reach::Layer(Shape),
        Cause::OtherStream => Reach::Layer(Stream),
        Cause::OtherDevice | Cause::NoSuchDevice => Reach::Layer(Device),
        Cause::TooShort
        | Cause::TooLong
        | Cause::EndsTooEarly
        | Cause::NoDuration
        | Cause::NeverEnds
        | Cause::WrongTotal { .. } => Reach::Layer(Duration),
        Cause::WrongDirection { .. } => Reach::Layer(Count),
        _ => match cause.kind() {
            Kind::NoTrace => Reach::Run,
            Kind::WrongProcess | Kind::Malformed | Kind::Missing | Kind::Surplus => {
                Reach::Layer(Count)
            }
            Kind::Time => Reach::Layer(Time),
            Kind::WrongThread => Reach::Layer(Thread),
            Kind::Nesting => Reach::Layer(Nesting),
            Kind::WrongArgument => Reach::Other("arguments"),
            Kind::ClockSkew => Reach::Other("times across ranks"),
            Kind::Sampling => Reach::Other("hot spots"),
            Kind::Statistics => Reach::Other("its statistics and counters"),
            Kind::Rule => Reach::Other("what the rules expect"),
            Kind::Incomplete => Reach::Other("letting the program finish"),
            Kind::WrongResult => Reach::Other("leaving the program's result alone"),
        },
    }
}

/// Whether it may as well be the workload's or the user's doing. Only a run without the profiler,
/// as `launch` makes, can tell.
pub(super) fn may_be_anothers(cause: &Cause) -> bool {
    matches!(cause.kind(), Kind::Incomplete | Kind::WrongResult)
        || matches!(
            cause,
            Cause::LedgerUnreadable { .. }
                | Cause::LedgerDamaged { .. }
                | Cause::NoTraceFound
                | Cause::NoOutputUnfinished
                | Cause::NotProfiled
                | Cause::AllIgnored
                | Cause::LayerNotCarried { .. }
                | Cause::TooFewSamples { .. }
                | Cause::NoDatabase
        )
}
