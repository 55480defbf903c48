//! mpiP's text report. Its section of callsite times has a row for each call site and rank.
//!
//! A report that has left rows out by the user's choice is refused, or mpiP would be blamed for
//! losing calls.

use std::collections::BTreeMap;

use crate::read::counts::{SIGNATURE, VERSION};

const SECTION: &str = "@--- Callsite Time statistics (all, milliseconds)";
const END: &str = "@--- End of Report";
/// The coarsest of mpiP's timers counts microseconds, so each call may be off by one.
const TICK_NS: f64 = 1000.0;

/// One function on one rank, over its call sites.
#[derive(Default)]
struct Total {
    calls: u64,
    least_ns: f64,
    most_ns: f64,
}

#[derive(Default)]
struct Report<'a> {
    version: &'a str,
    /// The one rank whose pid the report gives, and that pid.
    collector: (Option<u32>, Option<u64>),
    hosts: BTreeMap<u32, &'a str>,
    ranks: BTreeMap<u32, BTreeMap<&'a str, Total>>,
    /// The calls of each function in the rows that sum all ranks.
    sums: BTreeMap<&'a str, u64>,
}

/// The lines of the counts file, or why there can be none.
pub(crate) fn convert(text: &str) -> Result<Vec<String>, String> {
    let lines = text.lines().map(str::trim).zip(1..).filter(|line| !line.0.is_empty());
    if lines.clone().next().is_none_or(|first| first.0 != "@ mpiP") {
        return Err("this is no report of mpiP, which starts with `@ mpiP`".into());
    }
    let (mut report, mut section) = (Report::default(), "");
    let mut has_rows = false;
    for (line, number) in lines {
        let read = match line.strip_prefix("@ ").and_then(|rest| rest.split_once(':')) {
            Some((key, value)) if section.is_empty() => report.header(key.trim(), value.trim()),
            _ if line.starts_with("@---") && section.starts_with(END) => None,
            _ if line.starts_with("@---") => {
                (section, has_rows) = (line, has_rows || line.starts_with(SECTION));
                Some(())
            }
            _ if line.starts_with("--") || line.starts_with("Name ") => Some(()),
            _ if section.starts_with(SECTION) => report.row(line),
            _ => Some(()),
        };
        read.ok_or_else(|| format!("line {number} is not as mpiP writes it"))?;
    }
    if !section.starts_with(END) {
        return Err("it was cut short: the line `End of Report` is not there".into());
    } else if !has_rows || report.hosts.is_empty() {
        return Err("it has no counts for each rank; take -c and -d out of MPIP".into());
    }
    report.check_sums()?;
    Ok(report.lines())
}

impl<'a> Report<'a> {
    fn header(&mut self, key: &str, value: &'a str) -> Option<()> {
        match key {
            "Version" => self.version = value,
            "Collector Rank" => self.collector.0 = Some(value.parse().ok()?),
            "Collector PID" => self.collector.1 = Some(value.parse().ok()?),
            "MPI Task Assignment" => {
                let (rank, host) = value.split_once(char::is_whitespace)?;
                self.hosts.insert(rank.parse().ok()?, host.trim());
            }
            _ => {}
        }
        Some(())
    }

    fn row(&mut self, line: &'a str) -> Option<()> {
        let words: Vec<&str> = line.split_whitespace().collect();
        let [name, _site, rank, calls, _longest, mean, _shortest, _, _] = words[..] else {
            return None;
        };
        let calls: u64 = calls.parse().ok()?;
        if rank == "*" {
            let sum = self.sums.entry(name).or_default();
            *sum = sum.checked_add(calls)?;
            return Some(());
        }
        let rank = rank.parse().ok().filter(|rank| self.hosts.contains_key(rank))?;
        let (mean_ms, step_ms) = rounded(mean)?;
        let (mean_ns, slack_ns) = (mean_ms * 1e6, step_ms * 1e6 / 2.0 + TICK_NS);
        let total = self.ranks.entry(rank).or_default().entry(name).or_default();
        total.calls = total.calls.checked_add(calls)?;
        total.least_ns += (mean_ns - slack_ns).max(0.0) * calls as f64;
        total.most_ns += (mean_ns + slack_ns) * calls as f64;
        Some(())
    }

    /// Under `-t`, a row that is left out still counts in the sum.
    fn check_sums(&self) -> Result<(), String> {
        let mut listed: BTreeMap<&str, u64> = BTreeMap::new();
        for (name, total) in self.ranks.values().flatten() {
            let sum = listed.entry(name).or_default();
            *sum = sum.saturating_add(total.calls);
        }
        let count = |map: &BTreeMap<&str, u64>, name: &str| map.get(name).copied().unwrap_or(0);
        let mut names = self.sums.keys().chain(listed.keys());
        match names.find(|name| count(&listed, name) != count(&self.sums, name)) {
            Some(name) => Err(format!(
                "its ranks' rows have {} calls of MPI_{name}, and its sums {}; take -t out of MPIP",
                count(&listed, name),
                count(&self.sums, name)
            )),
            None => Ok(()),
        }
    }

    fn lines(&self) -> Vec<String> {
        let mut lines =
            vec![format!("{SIGNATURE} {VERSION}"), format!("profiler mpiP {}", self.version)];
        for (&rank, host) in &self.hosts {
            let pid = self.collector.1.filter(|_| self.collector.0 == Some(rank));
            let pid = pid.map(|pid| format!(" pid {pid}")).unwrap_or_default();
            lines.push(format!("rank {rank}{pid} host {host}"));
            for (name, total) in self.ranks.get(&rank).into_iter().flatten() {
                let (least, most) = (total.least_ns.floor() as i64, total.most_ns.ceil() as i64);
                lines.push(format!("MPI_{name} {} ns {least} {most}", total.calls));
            }
        }
        lines.push("end".into());
        lines
    }
}

/// A number, and the step that it may have been rounded to. mpiP prints three significant digits
/// without the zeros at their end, or under `-e` three decimals.
fn rounded(text: &str) -> Option<(f64, f64)> {
    let value: f64 = text.parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0)?;
    let significant = 10_f64.powf(value.log10().floor() - 2.0);
    Some((value, significant.max(0.001)))
}
