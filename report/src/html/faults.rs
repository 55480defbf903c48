//! A card for each fault.

use maud::{Markup, html};

use super::{fitting, line, picture};
use crate::fault::Fault;
use crate::words;

const CASES_SHOWN: usize = 3;

/// As many as fit into `room` bytes. `anchor` gives the place of a case on the page, if it has one.
pub fn faults(
    faults: &[Fault<'_>],
    room: usize,
    anchor: impl Fn(&str) -> Option<String>,
) -> Markup {
    // Pictures take most of the room, and must not crowd out a later fault.
    let mut for_pictures = room / 2;
    let cards = faults.iter().map(|fault| {
        let picture = fault.example.1.timeline.as_deref().map(picture::of);
        let picture = picture.filter(|own| own.0.len() <= for_pictures);
        for_pictures -= picture.as_ref().map_or(0, |own| own.0.len());
        card(fault, picture, &anchor)
    });
    let (cards, more) = fitting(cards, room);
    html! {
        (cards)
        @if more > 0 { p { "And " (more) " more, which the JSON report lists." } }
    }
}

fn card(
    fault: &Fault<'_>,
    picture: Option<Markup>,
    anchor: impl Fn(&str) -> Option<String>,
) -> Markup {
    let ((case, example), names) = (fault.example, fault.names());
    let mut cases = fault.cases();
    // The example's case comes first.
    if let Some(index) = cases.get_index_of(case) {
        cases.move_index(index, 0);
    }
    html! {
        section.finding {
            p {
                span.tag.(if fault.is_error() { "fail" } else { "warn" }) { (fault.kind()) }
                " " b { (line(&fault.headline())) }
            }
            dl {
                @if !names.is_empty() { dt { "Of" } dd { (line(&words::names(&names))) } }
                @if let Some(ranks) = fault.ranks() { dt { "On" } dd { (ranks) } }
                @if !cases.is_empty() {
                    dt { (words::counted(cases.len(), "case")) }
                    @for case in cases.iter().take(CASES_SHOWN) {
                        dd { a href=[anchor(case).map(|id| format!("#{id}"))] { (line(case)) } }
                    }
                }
                @if !fault.is_told_by_example() { dt { "Such as" } dd { (line(&example.message())) } }
                @if let Some(file) = &example.file { dt { "In" } dd { code { (line(file)) } } }
            }
            @if let Some(picture) = picture { (picture) }
            dl {
                dt { "Cause" }
                dd { code { (fault.cause().word()) } }
                @for text in fault.defects() { dd { (line(&text)) } }
                dt { "Next" } dd { (line(fault.cause().advice())) }
            }
        }
    }
}
