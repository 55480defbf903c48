//! Dotted version numbers, and ranges of them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// As in `1.2.0`, with any number of parts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version(Vec<u64>);

impl Version {
    /// The first dotted number in a text, such as a program's answer to `--version`.
    pub fn find(text: &str) -> Option<Self> {
        let runs = text.split(|c: char| !c.is_ascii_digit() && c != '.');
        let dotted = runs.map(|run| run.trim_matches('.')).filter(|run| run.contains('.'));
        dotted.into_iter().find_map(|run| run.parse().ok())
    }

    /// Compares as many parts as `bound` has, so 2.0.3 is neither before nor after 2.0.
    fn against(&self, bound: &Self) -> Ordering {
        let padded = self.0.iter().chain(std::iter::repeat(&0));
        padded.take(bound.0.len()).cmp(&bound.0)
    }

    /// Whether it is that version or a later one.
    pub fn is_at_least(&self, least: &Self) -> bool {
        self.against(least).is_ge()
    }

    /// The versions before and after all real ones.
    pub(crate) fn extremes() -> [Self; 2] {
        [Self(vec![0]), Self(vec![u64::MAX])]
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Result<_, _> = text.trim().split('.').map(str::parse).collect();
        parts.map(Self).map_err(|_| format!("`{text}` is no version; write one like 6.4"))
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.iter().map(u64::to_string).collect::<Vec<_>>().join("."))
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

/// A range of versions. A bound covers all that start with it, so `2.0` includes 2.0.3.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Versions {
    /// `2.0`, or `2.0 to 2.2.1`. Both ends are included.
    Between(Version, Version),
    /// `from 1.4`
    From(Version),
    /// `before 1.4`
    Before(Version),
}

impl Versions {
    /// Whether a version is in the range.
    pub fn contains(&self, version: &Version) -> bool {
        match self {
            Self::Between(first, last) => {
                version.is_at_least(first) && version.against(last).is_le()
            }
            Self::From(first) => version.is_at_least(first),
            Self::Before(next) => !version.is_at_least(next),
        }
    }

    /// The versions at which it begins to hold or ceases to.
    pub(crate) fn edges(&self) -> [Version; 2] {
        let [first, mut last] = self.bounds().map(Clone::clone);
        if let (Self::Between(..), Some(part)) = (self, last.0.last_mut()) {
            *part = part.saturating_add(1);
        }
        [first, last]
    }

    /// The versions that it names.
    pub(crate) fn bounds(&self) -> [&Version; 2] {
        match self {
            Self::Between(first, last) => [first, last],
            Self::From(bound) | Self::Before(bound) => [bound, bound],
        }
    }
}

impl FromStr for Versions {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let between = |first: &str, last: &str| {
            let (first, last): (Version, Version) = (first.parse().ok()?, last.parse().ok()?);
            first.against(&last).is_le().then_some(Self::Between(first, last))
        };
        let range = match text.split_whitespace().collect::<Vec<_>>()[..] {
            [only] => between(only, only),
            [first, "to", last] => between(first, last),
            ["from", first] => first.parse().ok().map(Self::From),
            ["before", next] => next.parse().ok().map(Self::Before),
            _ => None,
        };
        range.ok_or_else(|| {
            format!(
                "`{text}` is no range of versions; write 2.0, 2.0 to 2.2.1, from 2.0, or before 2.0"
            )
        })
    }
}

impl TryFrom<String> for Versions {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_found_in_what_programs_print() {
        for (text, version) in [
            ("uftrace v0.13 ( x86_64 dwarf python3 )", "0.13"),
            ("rocprofv3 version: 1.0.0\n", "1.0.0"),
            ("NVIDIA Nsight Systems version 2025.3.1.0", "2025.3.1.0"),
            ("6.4.1-83", "6.4.1"),
            ("perf version 6.8.g1a2b.", "6.8"),
        ] {
            assert_eq!(Version::find(text).unwrap().to_string(), version);
        }
        assert!(Version::find("no version 3.").is_none());
    }

    #[test]
    fn parts_compare_as_numbers() {
        for (range, inside, outside) in [
            ("from 6.4", "6.10", "6.3.9"),
            ("from 7.0.0", "7", "6.4"),
            ("before 6.4.1", "6.4", "6.4.1"),
            ("2.0 to 2.2", "2.2.9", "2.3"),
            ("2.0", "2.0.0", "1.9"),
        ] {
            let contains = |version: &str| {
                range.parse::<Versions>().unwrap().contains(&version.parse().unwrap())
            };
            assert!(contains(inside) && !contains(outside), "{range}");
        }
        assert!("3 to 2".parse::<Versions>().is_err());
    }
}
