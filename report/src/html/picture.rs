//! A timeline as SVG.

use maud::{Markup, html};
use tracewitness_trace::Time;

use crate::safe;
use crate::timeline::{Axis, Bar, Mark, Row, Timeline};
use crate::words::duration;

const WIDTH: f64 = 1000.0;
/// Where the bars begin; the rows' labels are left of it.
const LEFT: f64 = 170.0;
const BAR: f64 = 18.0;
const GAP: f64 = 10.0;
const NARROWEST: f64 = 2.0;
const CHARACTER: f64 = 6.7;
/// Deeper bars are drawn over each other.
const MOST_LEVELS: usize = 6;

/// A bar, and where it goes within its row.
struct Placed<'a> {
    bar: &'a Bar,
    x: f64,
    width: f64,
    level: usize,
}

pub(super) fn of(timeline: &Timeline) -> Markup {
    let mut y = 2.0;
    let mut rows = Vec::new();
    for row in &timeline.rows {
        let bars = place(row, timeline.window);
        let height = BAR * (1 + bars.iter().map(|bar| bar.level).max().unwrap_or(0)) as f64;
        rows.push(html! {
            text.label x="0" y=(y + 13.0) { (safe::line(&row.label)) }
            rect.track x=(LEFT) y=(y) width=(WIDTH - LEFT) height=(height) {}
            @for placed in &bars { (bar(placed, y, timeline.axis)) }
        });
        y += height + GAP;
    }
    let (from, to) = timeline.window;
    let ends = match timeline.axis {
        Axis::Nanoseconds => [
            format!(
                "{} {} the run",
                duration(from.saturating_abs()),
                if from < 0 { "before" } else { "into" }
            ),
            format!("{} later", duration(to.saturating_sub(from))),
        ],
        Axis::Permille => ["0%".into(), "100%".into()],
    };
    let height = y + 12.0 + if timeline.spread.is_empty() { 0.0 } else { BAR + GAP };
    let bars = || timeline.rows.iter().flat_map(|row| &row.bars);
    let legend =
        [(Mark::Lost, "lost"), (Mark::Invented, "invented"), (Mark::Wrong, "wrong or misplaced")];
    html! {
        div.picture { svg viewBox=(format!("0 0 {WIDTH} {height}")) role="img" aria-label="The ledger above the trace" {
            @for row in rows { (row) }
            text.label x=(LEFT) y=(y + 4.0) { (ends[0]) }
            text.label x=(WIDTH) y=(y + 4.0) text-anchor="end" { (ends[1]) }
            @if !timeline.spread.is_empty() { (spread(&timeline.spread, y + 4.0 + GAP)) }
        } }
        p.legend {
            @for (mark, text) in legend {
                @if bars().any(|bar| bar.mark == mark) { span.(mark) {} (text) }
            }
        }
    }
}

/// Each bar goes on the first level that is free, so that inner ones lie below outer ones.
fn place(row: &Row, (from, to): (Time, Time)) -> Vec<Placed<'_>> {
    let x = |time: Time| {
        let part = (time as f64 - from as f64) / (to as f64 - from as f64).max(1.0);
        (LEFT + part.clamp(0.0, 1.0) * (WIDTH - LEFT - NARROWEST)).round()
    };
    let mut bars: Vec<&Bar> = row.bars.iter().collect();
    bars.sort_by_key(|bar| (bar.start, std::cmp::Reverse(bar.end)));
    let mut busy_until = [Time::MIN; MOST_LEVELS];
    let place = |bar: &'_ Bar| {
        let level =
            busy_until.iter().position(|&until| until <= bar.start).unwrap_or(MOST_LEVELS - 1);
        busy_until[level] = bar.end.max(bar.start.saturating_add(1));
        let (left, right) = (x(bar.start.min(bar.end)), x(bar.start.max(bar.end)));
        (left, (right - left).max(NARROWEST), level)
    };
    let places = bars.iter().copied().map(place).collect::<Vec<_>>();
    bars.into_iter()
        .zip(places)
        .map(|(bar, (x, width, level))| Placed { bar, x, width, level })
        .collect()
}

fn bar(&Placed { bar, x, width, level }: &Placed<'_>, top: f64, axis: Axis) -> Markup {
    let (name, y) = (safe::line(&bar.name), top + BAR * level as f64);
    let length = bar.end.saturating_sub(bar.start);
    let extent = match axis {
        Axis::Nanoseconds => format!("{} long, at {}", duration(length), duration(bar.start)),
        Axis::Permille => format!("{:.1}%", length as f64 / 10.0),
    };
    let room = ((width - 6.0) / CHARACTER) as usize;
    html! {
        g.(bar.mark) {
            title { (name) ": " (extent) }
            rect x=(x) y=(y + 1.0) width=(width) height=(BAR - 2.0) rx="2" {}
            @if room >= 4 {
                text x=(x + 3.0) y=(y + 13.0) { (name.chars().take(room).collect::<String>()) }
            }
        }
    }
}

fn spread(counts: &[u64], top: f64) -> Markup {
    let most = counts.iter().copied().max().unwrap_or(0) as f64;
    let step = (WIDTH - LEFT) / counts.len() as f64;
    html! {
        text.label x="0" y=(top + 13.0) { "faults in the whole run" }
        rect.track x=(LEFT) y=(top) width=(WIDTH - LEFT) height=(BAR) {}
        @for (index, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            @let height = (BAR * count as f64 / most).ceil().max(3.0);
            rect.spread x=((LEFT + step * index as f64).round()) y=(top + BAR - height) width=(step.floor()) height=(height) {}
        }
    }
}
