//! A slot as a policy's status names it, to compare with the claims of other policies.

use super::{Form, Slot, TargetSpec};
use crate::api::{ImageSpec, SourceRef, Target};

impl Slot {
    /// The slot whose [`Slot::target`] this is.
    pub(crate) fn claimed(image: &ImageSpec, target: &Target) -> Option<Self> {
        let name = target.kustomize.as_ref().and_then(|kustomize| kustomize.name.clone());
        let form = match (TargetSpec::parse(Some(target)).ok()?.values, name) {
            _ if let Some(chart) = &target.chart => Form::Chart(chart.clone()),
            (Some(values), _) => Form::Values(values),
            (None, Some(name)) => Form::Kustomize { name },
            (None, None) => Form::Fields,
        };
        let index = match target.source {
            Some(SourceRef::Index(index)) => index.try_into().ok()?,
            _ => 0,
        };
        let repository =
            target.chart.as_ref().map(|chart| chart.repository(None)).or(image.repository.parse().ok())?;
        Some(Self::new(index, repository, form, target.clone()))
    }

    /// Whether both are one place in one file, whichever Applications read it.
    pub(crate) fn overlaps_in_file(&self, other: &Slot, is_same_policy: bool) -> bool {
        self.shown.file == other.shown.file
            && match (&self.form, &other.form) {
                // The aliases of one policy divide a repository's fields by their tags.
                (Form::Fields, Form::Fields) => self.repository == other.repository && !is_same_policy,
                // Each Application in a file has a `targetRevision` of its own.
                (Form::Chart(chart), _) if chart.is_in_source() => false,
                _ => self.overlap_in_one_file(other).is_some(),
            }
    }
}
