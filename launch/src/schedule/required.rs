//! What may not be absent, and the verdict of a case that cannot run.

use strum::VariantNames;

use crate::base::text;
use crate::plan::{Capability, Unmet};
use crate::profiler::Profilers;
use crate::stored::{Entry, Outcome, Verdict};

pub(crate) struct Required(Vec<Capability>);

impl Required {
    pub(crate) fn new(
        capabilities: Vec<Capability>,
        profilers: &Profilers,
    ) -> Result<Self, String> {
        for capability in &capabilities {
            if let Capability::Profiler(name) = capability
                && profilers.named(name).is_none()
            {
                let words = Capability::VARIANTS.iter().copied();
                let words =
                    words.filter(|word| !matches!(word.parse(), Ok(Capability::Profiler(_))));
                return Err(text::unknown("name", name, words.chain(profilers.names())));
            }
        }
        Ok(Self(capabilities))
    }

    fn includes(&self, capability: &Capability) -> bool {
        self.0.contains(capability) || self.0.contains(&Capability::All)
    }

    pub(super) fn verdict_without(&self, unmet: &[Unmet]) -> Verdict {
        let required = unmet.iter().find_map(|unmet| {
            let capability = unmet.capability.as_ref().filter(|own| self.includes(own))?;
            Some(format!("`{capability}` is required, but {}", unmet.reason))
        });
        let first = unmet.first().map(|unmet| unmet.reason.clone()).unwrap_or_default();
        match required {
            Some(reason) => Verdict::setup_failure(reason),
            // A program may well be absent where the rest of what its case needs is.
            None if unmet.iter().all(|unmet| unmet.is_mistake) => Verdict::setup_failure(first),
            None => Verdict::new(Outcome::Skipped, first),
        }
    }

    /// A workload that finds its runtime absent may also be the first to notice that the GPU is.
    pub(super) fn apply_to(&self, entry: &mut Entry) {
        if entry.verdict.outcome != Outcome::Skipped || entry.dir.is_none() {
            return;
        }
        let marked = [Capability::Gpu, Capability::Shmem].into_iter();
        let marked = marked.filter(|capability| entry.marks.contains(&capability.to_string()));
        let reason = entry.verdict.reasons.join("; ");
        let absent = [Capability::Runtime].into_iter().chain(marked);
        let unmet: Vec<Unmet> = absent.map(|capability| Unmet::of(capability, &reason)).collect();
        entry.verdict = self.verdict_without(&unmet);
    }
}
