//! The ways in which a file can break its format.

#![expect(missing_docs, reason = "each variant is explained by the words attached to it")]

use std::fmt;

use enum_assoc::Assoc;
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use crate::{Format, Time};

/// What damage can have cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    /// An irregularity that loses nothing.
    None,
    /// Each occurrence spoils at most one event.
    OneEvent,
    /// Any number of events may be gone.
    Unknown,
}

/// One way of being damaged. Its name in kebab case is the `cause` of the finding.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, Assoc, IntoStaticStr, VariantNames, Serialize, Deserialize,
)]
#[func(pub fn harm(&self) -> Harm)]
#[func(fn text(&self) -> String)]
#[func(pub fn advice(&self) -> Option<&'static str>)]
#[strum(serialize_all = "kebab-case")]
#[serde(tag = "cause", content = "values", rename_all = "kebab-case")]
pub enum DamageKind {
    #[assoc(harm = Harm::Unknown, text = "the file is empty".into())]
    EmptyFile,

    #[assoc(harm = Harm::Unknown, text = "the file ends too early: it was cut short".into())]
    CutShort,

    #[assoc(harm = Harm::Unknown, text = "there are zeros where its content belongs".into())]
    Zeros,

    #[assoc(harm = Harm::Unknown, text = match _found {
        Some(found) => format!("this is a {found} file, not {_expected}"),
        None => format!("the content is not {_expected}, nor any other known format"),
    })]
    WrongFormat { expected: Format, found: Option<Format> },

    #[assoc(harm = Harm::Unknown, text = format!("reading failed: {_error}"))]
    ReadFailed { error: String },

    #[assoc(harm = Harm::Unknown, text = format!("{_item} is beyond the limit of {_limit}"))]
    #[assoc(advice = "if the file is sound, the limit is the checker's own; report that")]
    BeyondLimit { item: String, limit: String },

    #[assoc(harm = Harm::Unknown, text = format!("invalid JSON: expected {_expected}"))]
    InvalidJson { expected: String },

    #[assoc(harm = Harm::Unknown, text = format!("an invalid line: expected {_expected}"))]
    #[assoc(advice = "correct the converter that wrote the file")]
    InvalidLine { expected: String },

    #[assoc(harm = Harm::Unknown, text = "a packet is not a valid protocol buffer".into())]
    InvalidPacket,

    #[assoc(harm = Harm::Unknown, text = "a row does not have the table's columns".into())]
    WrongColumns,

    #[assoc(harm = Harm::Unknown, text = format!("it lacks {_part}"))]
    PartAbsent { part: String },

    #[assoc(harm = Harm::Unknown)]
    #[assoc(text = "the writer died in mid-transaction and left a hot journal".into())]
    #[assoc(advice = "read the profiler's log to see why it stopped writing")]
    HotJournal,

    #[assoc(harm = Harm::Unknown, text = format!("{_library} says: {_error}"))]
    Rejected { library: String, error: String },

    #[assoc(harm = Harm::Unknown, text = format!("{_library} crashes on it, or does not end"))]
    ReaderFailed { library: String },

    #[assoc(harm = Harm::Unknown, text = "a location has fewer records than it declares".into())]
    FewerRecordsThanDeclared,

    #[assoc(harm = Harm::Unknown)]
    #[assoc(text = "the timestamps were rounded, as a spreadsheet does when it saves long numbers".into())]
    #[assoc(advice = "use the file as the profiler wrote it")]
    RoundedNumbers,

    #[assoc(harm = Harm::OneEvent)]
    #[assoc(text = "a number was reformatted, as a spreadsheet does when it saves a file".into())]
    #[assoc(advice = "use the file as the profiler wrote it, or save its numbers as plain digits")]
    ReformattedNumber,

    #[assoc(harm = Harm::OneEvent, text = format!("{_record} lacks {_field}"))]
    IncompleteRecord { record: String, field: String },

    #[assoc(harm = Harm::OneEvent, text = format!("a record refers to {_target} that is not defined"))]
    DanglingReference { target: String },

    #[assoc(harm = Harm::OneEvent, text = "a quote or separator inside a name is not escaped".into())]
    UnescapedName,

    /// If the begin was witnessed, its event is reported as missing instead.
    #[assoc(harm = Harm::None, text = "an end has no begin".into())]
    StrayEnd,

    #[assoc(harm = Harm::None, text = "there is a zero byte between two packets".into())]
    StrayZero,

    #[assoc(harm = Harm::None, text = "a string is not UTF-8, as JSON demands".into())]
    NotUtf8,

    #[assoc(harm = Harm::None)]
    #[assoc(text = "a range that was pushed on one thread is popped on another".into())]
    #[assoc(advice = "do not trust on which threads this trace's ranges end")]
    EndOnOtherThread,

    #[assoc(harm = Harm::None, text = "a definition is given twice".into())]
    DefinedTwice,

    #[assoc(harm = Harm::None, text = "a location has more records than it declares".into())]
    MoreRecordsThanDeclared,

    #[assoc(harm = Harm::None, text = "a table of statistics cannot be read, and was not checked".into())]
    UnreadableStatistics,

    /// If its name was witnessed, the calls are reported as missing too.
    #[assoc(harm = Harm::None, text = "a row has no count".into())]
    RowWithoutCount,
}

impl DamageKind {
    /// As in "a row lacks its name".
    pub fn incomplete(record: &str, field: &str) -> Self {
        Self::IncompleteRecord { record: record.into(), field: field.into() }
    }

    /// As in "a record refers to a region that is not defined".
    pub fn dangling(target: &str) -> Self {
        Self::DanglingReference { target: target.into() }
    }

    /// As in "it lacks the table StringIds".
    pub fn absent(part: &str) -> Self {
        Self::PartAbsent { part: part.into() }
    }
}

impl fmt::Display for DamageKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Position {
    /// The file as a whole.
    Whole,
    /// An offset, from 0.
    Byte(u64),
    /// A line, from 1.
    Line(u64),
    /// A table's row, from 1.
    Row(u64),
    /// The record with this timestamp.
    Time(Time),
    /// A named part, such as a table or one of an archive's files, and a place in that.
    In(String, Box<Position>),
}

impl Position {
    /// The same place, within a named part.
    pub fn within(self, part: impl Into<String>) -> Self {
        Self::In(part.into(), Box::new(self))
    }

    /// A named part as a whole.
    pub fn part(name: impl Into<String>) -> Self {
        Self::Whole.within(name)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => f.write_str("the whole file"),
            Self::Byte(offset) => write!(f, "byte {offset}"),
            Self::Line(number) => write!(f, "line {number}"),
            Self::Row(number) => write!(f, "row {number}"),
            Self::Time(time) => write!(f, "{time} ns"),
            Self::In(part, place) if **place == Self::Whole => f.write_str(part),
            Self::In(part, place) => write!(f, "{place} of {part}"),
        }
    }
}

/// All of a file's damage of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Damage {
    /// What is wrong.
    #[serde(flatten)]
    pub kind: DamageKind,
    /// Where it first shows.
    pub at: Position,
    /// How often it occurs.
    pub count: u64,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.count, &self.at) {
            (1, Position::Whole) => self.kind.fmt(f),
            (1, at) => write!(f, "{} (at {at})", self.kind),
            (count, at) => write!(f, "{} ({count} times, first at {at})", self.kind),
        }
    }
}
