//! A chart goes through the same steps as an image. So a policy that has been read is *folded*: each chart becomes an
//! entry of `spec.images` whose target has `chart`, and its status one of `status.images`.

use super::{
    ChartSelect, ChartSpec, ChartTarget, ImageSpec, ImageUpdatePolicy, PolicyStatus, Select, Target,
};

impl ChartSpec {
    pub(crate) fn as_image(&self) -> ImageSpec {
        let ChartSelect { range, limit, exclude, allow_downgrade, min_age } = self.select.clone();
        // A version is kept as the tag that it has in a registry.
        let as_tag = |version: &String| version.replace('+', "_");
        let exclude = exclude.iter().map(as_tag).collect();
        let chart = Some(ChartTarget { dependency: self.dependency.clone(), ..ChartTarget::default() });
        ImageSpec {
            alias: self.alias.clone(),
            select: Select { range, limit, exclude, allow_downgrade, min_age, ..Select::default() },
            target: Some(Target {
                chart,
                source: self.source.clone(),
                file: self.file.clone(),
                ..Target::default()
            }),
            pin: self.pin.as_ref().map(as_tag),
            ..ImageSpec::default()
        }
    }
}

impl ImageSpec {
    /// `Some` if it stands for a chart.
    pub(crate) fn chart(&self) -> Option<&ChartTarget> {
        self.target.as_ref()?.chart.as_ref()
    }
}

impl ImageUpdatePolicy {
    pub(crate) fn folded(mut self) -> Self {
        self.spec.images.extend(std::mem::take(&mut self.spec.charts).iter().map(ChartSpec::as_image));
        if let Some(status) = &mut self.status {
            status.images.append(&mut status.charts);
        }
        self
    }

    /// For a folded policy.
    pub(crate) fn is_chart(&self, alias: &str) -> bool {
        self.spec.images.iter().any(|image| image.alias == alias && image.chart().is_some())
    }

    /// A status of this folded policy, as it is stored.
    pub(crate) fn unfolded(&self, status: PolicyStatus) -> PolicyStatus {
        let (charts, images) = status.images.into_iter().partition(|entry| self.is_chart(&entry.alias));
        PolicyStatus { images, charts, ..status }
    }
}
