//! Rows of label, count and depth, against what the command line expects.

use tracewitness_report::words::name;

pub(super) struct Row<'a> {
    pub(super) label: &'a str,
    pub(super) count: u64,
    pub(super) depth: u64,
}

impl Row<'_> {
    pub(super) fn line(&self) -> String {
        let indent = "  ".repeat((self.depth.saturating_sub(1) as usize).min(100));
        let label = format!("{indent}{}{}", if self.depth > 0 { "|_" } else { "" }, self.label);
        format!("| {label:40} | {:6} | {:6} |", self.count, self.depth)
    }

    fn describe(&self) -> String {
        format!("{} {} at depth {}", self.count, name(self.label), self.depth)
    }
}

pub(super) fn expected<'a>(
    labels: &'a [String],
    counts: &[u64],
    depths: &[u64],
) -> Result<Vec<Row<'a>>, String> {
    if labels.len() != counts.len() || labels.len() != depths.len() {
        return Err("the same number of labels, counts and depths must be given".into());
    }
    let rows = labels.iter().zip(counts).zip(depths);
    Ok(rows.map(|((label, &count), &depth)| Row { label, count, depth }).collect())
}

/// Row by row. Further rows in the file are no fault, but an expected one that it lacks is.
pub(super) fn compare(
    actual: &[Row<'_>],
    expected: &[Row<'_>],
    label_fits: fn(&str, &str) -> bool,
) -> Vec<String> {
    let mismatch = |(index, expected): (usize, &Row<'_>)| {
        let found = match actual.get(index) {
            Some(row)
                if label_fits(row.label, expected.label)
                    && (row.count, row.depth) == (expected.count, expected.depth) =>
            {
                return None;
            }
            Some(row) => row.describe(),
            None => "no such row".to_owned(),
        };
        Some(format!("row {}: expected {}, found {found}", index + 1, expected.describe()))
    };
    expected.iter().enumerate().filter_map(mismatch).collect()
}
