//! rocprofv3's `agent_info.csv`: the machine's processors.

use super::csv_rows::{Dialect, Split};

/// Each one's kind and name; `None` if the text is not such a list.
pub(super) fn listed(text: &[u8]) -> Option<Vec<(String, String)>> {
    let (dialect, mut fields) = (Dialect { separator: b',', newline: b'\n' }, Vec::new());
    let mut rows = text.split(|&byte| byte == b'\n').filter_map(|line| {
        let whole = matches!(dialect.split(line, true, &mut fields), Split::Row(_));
        let cells =
            fields.iter().map(|field| String::from_utf8_lossy(&field.text(line)).into_owned());
        whole.then(|| cells.collect::<Vec<String>>())
    });
    let titles = rows.next()?;
    let column = |wanted: &str| titles.iter().position(|title| title.eq_ignore_ascii_case(wanted));
    let (kind, name) = (column("Agent_Type")?, column("Name")?);
    Some(rows.filter_map(|row| Some((row.get(kind)?.clone(), row.get(name)?.clone()))).collect())
}
