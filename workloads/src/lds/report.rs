//! Predictions beside measurements, as text and as JSON.

use std::fmt;

use serde::Serialize;

use super::model::{ACCESSES, Arch, Case};

/// The cycles by which a calibrated model may be off.
pub(crate) const TOLERANCE: f64 = 1.0;

#[derive(Serialize)]
pub(crate) struct Report {
    lds: u32,
    #[serde(flatten)]
    pub(crate) run: Option<Run>,
    model: Arch,
    /// Whether the model was fitted to what ran it.
    calibrated: bool,
    accesses: u32,
    cases: Vec<Row>,
    #[serde(flatten)]
    totals: Option<Totals>,
}

/// What measured.
#[derive(Serialize)]
pub(crate) struct Run {
    pub(crate) backend: String,
    pub(crate) device: String,
    pub(crate) runs: usize,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    case: Case,
    passes: u32,
    model: f64,
    #[serde(flatten)]
    measurement: Option<Measurement>,
}

#[derive(Clone, Copy, Serialize)]
struct Measurement {
    measured: f64,
    delta: f64,
    wrong: bool,
}

#[derive(Serialize)]
struct Totals {
    /// Past this the run fails. Without one, a prediction is still counted wrong past [`TOLERANCE`].
    tolerance: Option<f64>,
    total_delta: f64,
    total_absolute_delta: f64,
    incorrect_predictions: usize,
    verdict: Verdict,
}

/// What a run says about the model.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Verified,
    Wrong,
    /// No measurement could have failed it.
    NotVerified,
}

/// The clock resolves less, and the report reads better.
fn hundredths(cycles: f64) -> f64 {
    // Adding zero turns a negative zero into a plain one.
    (cycles * 100.0).round() / 100.0 + 0.0
}

impl Report {
    pub(crate) fn predict(model: Arch, calibrated: bool, cases: &[Case]) -> Self {
        let row = |&case: &Case| {
            let prediction = model.predict(case);
            let (passes, model) = (prediction.passes, hundredths(prediction.cycles));
            Row { case, passes, model, measurement: None }
        };
        let cases = cases.iter().map(row).collect();
        Self { lds: 1, run: None, model, calibrated, accesses: ACCESSES, cases, totals: None }
    }

    /// Holds each case's prediction against its measurement. The error names the worst case past
    /// the tolerance, which an uncalibrated model has only if one is given.
    pub(crate) fn compare(
        &mut self,
        tolerance: Option<f64>,
        mut measure: impl FnMut(Case) -> f64,
    ) -> Result<(), String> {
        let (tolerance, limit) =
            (tolerance.or(self.calibrated.then_some(TOLERANCE)), tolerance.unwrap_or(TOLERANCE));
        let mut all = Vec::new();
        for row in &mut self.cases {
            let measured = hundredths(measure(row.case));
            let delta = hundredths(measured - row.model);
            let measurement = Measurement { measured, delta, wrong: delta.abs() > limit };
            row.measurement = Some(measurement);
            all.push((row.case, measurement));
        }
        let wrong = || all.iter().filter(|(_, measurement)| measurement.wrong);
        self.totals = Some(Totals {
            tolerance,
            total_delta: hundredths(all.iter().map(|(_, m)| m.delta).sum()),
            total_absolute_delta: hundredths(all.iter().map(|(_, m)| m.delta.abs()).sum()),
            incorrect_predictions: wrong().count(),
            verdict: match (tolerance, wrong().next()) {
                (None, _) => Verdict::NotVerified,
                (Some(_), None) => Verdict::Verified,
                (Some(_), Some(_)) => Verdict::Wrong,
            },
        });
        match wrong().max_by(|a, b| a.1.delta.abs().total_cmp(&b.1.delta.abs())) {
            Some((case, worst)) if tolerance.is_some() => Err(format!(
                "{} of {} predictions are off by more than {limit} cycles; the worst, by {}, is {case}",
                wrong().count(),
                all.len(),
                worst.delta
            )),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = if self.calibrated { "" } else { " (uncalibrated)" };
        writeln!(f, "model: {}{label}", self.model)?;
        for Row { case, passes, model, measurement } in &self.cases {
            let mark = if measurement.is_some_and(|m| m.wrong) { '*' } else { ' ' };
            write!(f, "{mark} {case} passes {passes}, model {model:.1}")?;
            if let Some(Measurement { measured, delta, .. }) = measurement {
                write!(f, ", measured {measured:.2}, delta {delta:.2}")?;
            }
            writeln!(f)?;
        }
        let Some(totals) = &self.totals else { return Ok(()) };
        writeln!(
            f,
            "Total delta: {:.2}, Total absolute delta: {:.2}, Incorrect predictions: {}/{}{label}",
            totals.total_delta,
            totals.total_absolute_delta,
            totals.incorrect_predictions,
            self.cases.len()
        )?;
        let limit = totals.tolerance.unwrap_or(TOLERANCE);
        match totals.verdict {
            Verdict::Verified => writeln!(f, "The model is verified, with a tolerance of {limit}."),
            Verdict::Wrong => writeln!(f, "The model is wrong, with a tolerance of {limit}."),
            Verdict::NotVerified => writeln!(
                f,
                "The model is not verified: it is uncalibrated, and cannot fail without --tolerance."
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lds::model::Direction::{self, Read, Write};

    /// Direction, bits, stride, workgroup and cycles, measured on an H100.
    const MEASURED: &[(Direction, u32, u32, u32, f64)] = &[
        (Read, 32, 1, 64, 23.0),
        (Read, 32, 3, 64, 23.0),
        (Read, 32, 32, 64, 85.0),
        (Read, 32, 8, 256, 64.0),
        (Read, 64, 0, 64, 23.0),
        (Read, 64, 5, 128, 26.0),
        (Read, 64, 16, 64, 86.0),
        (Read, 128, 0, 256, 26.0),
        (Read, 128, 1, 256, 32.89),
        (Read, 128, 4, 64, 56.0),
        (Read, 128, 4, 128, 64.0),
        (Write, 32, 1, 64, 4.03),
        (Write, 32, 16, 256, 127.95),
        (Write, 64, 0, 64, 6.06),
        (Write, 128, 3, 64, 10.1),
        (Write, 128, 2, 128, 32.0),
    ];

    fn judge(model: Arch, tolerance: Option<f64>, error: f64) -> (String, Result<(), String>) {
        let case =
            |&(direction, bits, stride, workgroup, _)| Case { direction, bits, stride, workgroup };
        let cases: Vec<Case> = MEASURED.iter().map(case).collect();
        let mut report = Report::predict(model, model.is_calibrated(), &cases);
        let mut cycles = MEASURED.iter().zip([error, -error].into_iter().chain([0.0; 99]));
        let verdict = report.compare(tolerance, |_| cycles.next().map(|(m, e)| m.4 + e).unwrap());
        (report.to_string(), verdict)
    }

    #[test]
    fn hoppers_model_fits_hopper() {
        let (text, verdict) = judge(Arch::Sm90, None, 0.0);
        assert_eq!(verdict, Ok(()));
        assert!(text.ends_with(" 0/16\nThe model is verified, with a tolerance of 1.\n"), "{text}");
    }

    #[test]
    fn errors_that_cancel_still_fail() {
        let (text, verdict) = judge(Arch::Sm90, None, 1.5);
        assert!(verdict.unwrap_err().starts_with("2 of 16 predictions are off by more than 1 "));
        assert_eq!(text.lines().filter(|line| line.starts_with('*')).count(), 2);
        assert!(text.contains("\nThe model is wrong, "), "{text}");
    }

    #[test]
    fn an_uncalibrated_model_fails_only_with_a_tolerance() {
        let (text, verdict) = judge(Arch::Gfx942, None, 0.0);
        assert!(verdict.is_ok() && text.contains("/16 (uncalibrated)\n"), "{text}");
        assert!(judge(Arch::Gfx942, Some(1.0), 0.0).1.is_err());
    }

    #[test]
    fn a_model_that_cannot_fail_is_not_verified_even_if_it_fits() {
        let case = Case { direction: Read, bits: 32, stride: 1, workgroup: 64 };
        for (tolerance, word) in [(None, "not-verified"), (Some(1.0), "verified")] {
            let mut report = Report::predict(Arch::Sm90, false, &[case]);
            assert_eq!(report.compare(tolerance, |_| 23.0), Ok(()));
            assert_eq!(serde_json::to_value(&report).unwrap()["verdict"], word);
            let sentence = format!("The model is {}", word.replace('-', " "));
            assert!(report.to_string().contains(&sentence), "{report}");
        }
    }
}
