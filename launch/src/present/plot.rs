//! Slowdown against event rate, as SVG.

use maud::{Markup, html};
use tracewitness_report::safe;

use super::scorecard::{Card, rate};
use crate::stored::Figure;

const LEFT: f64 = 60.0;
const RIGHT: f64 = 800.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 220.0;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];

pub(super) fn slowdown(cards: &[Card<'_>]) -> Markup {
    let points = |card: &Card<'_>| -> Vec<(f64, Figure)> {
        let costs = card.costs().into_iter().filter(|cost| cost.events_per_second >= 1.0);
        costs.filter_map(|cost| Some((cost.events_per_second.log10(), cost.slowdown?))).collect()
    };
    let lines: Vec<_> =
        cards.iter().map(|card| (card, points(card))).filter(|l| !l.1.is_empty()).collect();
    let all = || lines.iter().flat_map(|line| &line.1);
    let first = all().map(|point| point.0).fold(f64::MAX, f64::min).floor();
    let last = all().map(|point| point.0).fold(first + 1.0, f64::max).ceil();
    let step = tick_step(all().map(|point| point.1.high).fold(1.2, f64::max));
    let ticks = (all().map(|point| point.1.high).fold(1.2, f64::max) / step).ceil();
    let x = |decade: f64| (LEFT + (decade - first) / (last - first) * (RIGHT - LEFT)).round();
    let y = |value: f64| (BOTTOM - value / (ticks * step) * (BOTTOM - TOP)).round();
    html! {
        @if !lines.is_empty() {
            div.picture { svg.plot viewBox="0 0 1000 262" role="img" aria-label="Slowdown against event rate" {
                @for value in (0..=ticks as u32).map(|tick| f64::from(tick) * step) {
                    line.grid x1=(LEFT) x2=(RIGHT) y1=(y(value)) y2=(y(value)) {}
                    text.label x=(LEFT - 8.0) y=(y(value) + 4.0) text-anchor="end" { (value) "×" }
                }
                @for decade in (first as i32..=last as i32).map(f64::from) {
                    text.label x=(x(decade)) y=(BOTTOM + 18.0) text-anchor="middle" { (rate(10_f64.powf(decade))) }
                }
                text.label x=(LEFT.midpoint(RIGHT)) y=(BOTTOM + 38.0) text-anchor="middle" {
                    "slowdown, against events a second without the profiler"
                }
                @for (index, (card, points)) in lines.iter().enumerate() {
                    @let colour = COLOURS[index % COLOURS.len()];
                    polyline fill="none" stroke=(colour) stroke-width="2" points={
                        @for (decade, figure) in points { (x(*decade)) "," (y(figure.median)) " " }
                    } {}
                    @for (decade, figure) in points {
                        line stroke=(colour) x1=(x(*decade)) x2=(x(*decade)) y1=(y(figure.low)) y2=(y(figure.high)) {}
                        circle fill=(colour) cx=(x(*decade)) cy=(y(figure.median)) r="4" {}
                    }
                    @let level = TOP + 10.0 + 20.0 * index as f64;
                    circle fill=(colour) cx=(RIGHT + 30.0) cy=(level - 4.0) r="4" {}
                    text.label x=(RIGHT + 40.0) y=(level) { (safe::lines(&card.title)) }
                }
            } }
        }
    }
}

/// A round step that reaches `most` in at most eight.
fn tick_step(most: f64) -> f64 {
    let steps = (0..=f64::MAX_10_EXP)
        .flat_map(|power| [0.25, 0.5, 1.0].map(|step| step * 10_f64.powi(power)));
    steps.into_iter().find(|step| most / step <= 8.0).unwrap_or(most)
}
