//! The shapes that the message of a finding can have.

/// What a cause says. The finding adds the place, the counts and the examples.
pub(crate) enum Sentence {
    /// Follows "rank 1, thread 7: 3 of 30 MPI_Send".
    OfCalls(String),
    /// Follows "rank 1, thread 7: 3 MPI_Send beyond the ledger's 30".
    OfExtraEvents(String),
    /// Follows "rank 1: ", if there is a rank.
    InRank(String),
    /// Follows "rank 1 ".
    OfRank(String),
    /// Stands alone.
    Whole(String),
}

pub(crate) fn calls(text: impl Into<String>) -> Sentence {
    Sentence::OfCalls(text.into())
}

pub(crate) fn extra(text: impl Into<String>) -> Sentence {
    Sentence::OfExtraEvents(text.into())
}

pub(crate) fn in_rank(text: impl Into<String>) -> Sentence {
    Sentence::InRank(text.into())
}

pub(crate) fn rank(text: impl Into<String>) -> Sentence {
    Sentence::OfRank(text.into())
}

pub(crate) fn whole(text: impl Into<String>) -> Sentence {
    Sentence::Whole(text.into())
}
