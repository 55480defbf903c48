//! The tables of what was verified.

use std::collections::BTreeMap;

use maud::{Markup, html};
use strum::VariantArray;
use tracewitness_trace::collections::IndexMap;

use super::{fitting, line};
use crate::coverage::{Answer, Coverage, Standing, standing};
use crate::property::Property;
use crate::words::{counted, shortened};

/// Each format and layer against each property; and below it each name, in at most `room` bytes.
pub fn coverage(rows: &[&Coverage], room: usize) -> Markup {
    let mut outputs: IndexMap<_, Vec<&Coverage>> = IndexMap::default();
    let mut names: BTreeMap<_, Vec<&Coverage>> = BTreeMap::new();
    for &row in rows {
        outputs.entry((&row.profiler, row.format, row.layer)).or_default().push(row);
        names.entry((&row.profiler, row.layer, row.name.as_deref())).or_default().push(row);
    }
    let is_used = |&&property: &&Property| standing(rows.iter().copied(), property).is_some();
    let properties: Vec<Property> = Property::VARIANTS.iter().filter(is_used).copied().collect();
    let heading = |title: &str| {
        html! { tr { th { (title) } th { "Events" } @for property in &properties { th { (property) } } } }
    };
    let one = |title: &str, rows: &[&Coverage]| {
        html! {
            tr {
                th { (line(title)) }
                td { (events(rows)) }
                @for &property in &properties { (cell(rows, property)) }
            }
        }
    };
    let several = names.keys().any(|key| *key.0 != rows[0].profiler);
    let by_name = names.iter().map(|(&(profiler, layer, name), rows)| {
        let name = name.map_or("further names".into(), shortened);
        one(
            &format!(
                "{}{layer}: {name}",
                if several { format!("{profiler}, ") } else { "".into() }
            ),
            rows,
        )
    });
    let (by_name, more) = fitting(by_name, room);
    html! {
        @if !rows.is_empty() {
            table.scorecard {
                (heading("Output"))
                @for ((profiler, format, layer), rows) in &outputs {
                    (one(&format!("{profiler}, {format}: {layer}"), rows))
                }
            }
            details {
                summary { "Each of " (counted(names.len(), "name")) }
                table.scorecard { (heading("Name")) (by_name) }
                @if more > 0 { p { "And " (more) " more, which the JSON report lists." } }
            }
        }
    }
}

/// The ledgers' events, which each format has anew.
fn events(rows: &[&Coverage]) -> u64 {
    let mut formats: IndexMap<_, u64> = IndexMap::default();
    for row in rows {
        let sum = formats.entry(row.format).or_default();
        *sum = sum.saturating_add(row.events);
    }
    formats.into_values().max().unwrap_or(0)
}

/// It is empty where the events have no such property.
fn cell(rows: &[&Coverage], property: Property) -> Markup {
    let reason = || match rows.iter().find_map(|row| row.answers.get(property)) {
        Some(Answer::Skipped(reason)) => Some(line(&reason.to_string())),
        _ => None,
    };
    match standing(rows.iter().copied(), property) {
        Some(Standing::Faulty) => html! { td.fail { "faulty" } },
        Some(Standing::Verified) => html! { td.pass title="verified" { "✓" } },
        Some(Standing::Partly) => html! { td.skip title="verified for some names" { "partly" } },
        Some(Standing::NotTested) => html! { td.skip title=[reason()] { "not tested" } },
        None => html! { td {} },
    }
}
