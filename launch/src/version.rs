//! Dotted version numbers, and ranges of them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug)]
pub(crate) struct Version(Vec<u64>);

impl Version {
    /// The first dotted number in a program's answer to `--version`.
    pub(crate) fn find(text: &str) -> Option<Self> {
        let runs = text.split(|c: char| !c.is_ascii_digit() && c != '.');
        let dotted = runs.map(|run| run.trim_matches('.')).filter(|run| run.contains('.'));
        dotted.into_iter().find_map(|run| run.parse().ok())
    }

    /// Compares as many parts as `bound` has, so 2.0.3 is neither before nor after 2.0.
    fn against(&self, bound: &Self) -> Ordering {
        let padded = self.0.iter().chain(std::iter::repeat(&0));
        padded.take(bound.0.len()).cmp(&bound.0)
    }

    pub(crate) fn is_at_least(&self, least: &Self) -> bool {
        self.against(least).is_ge()
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Result<_, _> = text.trim().split('.').map(str::parse).collect();
        parts.map(Self).map_err(|_| format!("`{text}` is no version; write one like 6.4"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.iter().map(u64::to_string).collect::<Vec<_>>().join("."))
    }
}

/// `2.0`, or `2.0 to 2.2.1`, as in the profiler files. Both ends are included.
#[derive(Clone, Debug)]
pub(crate) struct Versions {
    first: Version,
    last: Version,
}

impl Versions {
    pub(crate) fn contains(&self, version: &Version) -> bool {
        version.is_at_least(&self.first) && version.against(&self.last).is_le()
    }
}

impl FromStr for Versions {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (first, last) = text.split_once(" to ").unwrap_or((text, text));
        match (first.parse::<Version>(), last.parse::<Version>()) {
            (Ok(first), Ok(last)) if first.against(&last).is_le() => Ok(Self { first, last }),
            _ => Err(format!("`{text}` is no range of versions; write 2.0, or 2.0 to 2.2.1")),
        }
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
        let version = |text: &str| text.parse::<Version>().unwrap();
        assert!(version("6.10").is_at_least(&version("6.4")));
        assert!(version("7").is_at_least(&version("7.0.0")));
        assert!(!version("6.4").is_at_least(&version("6.4.1")));
        let range: Versions = "2.0 to 2.2".parse().unwrap();
        assert!(range.contains(&version("2.0.0")) && range.contains(&version("2.2.9")));
        assert!(!range.contains(&version("1.9")) && !range.contains(&version("2.3")));
        assert!("3 to 2".parse::<Versions>().is_err());
    }
}
