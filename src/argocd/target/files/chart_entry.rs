//! The charts that a source's files name: the dependencies in `Chart.yaml`, and the `helmCharts` of kustomizations.

use serde_json::{Value, json};

use super::source_type::KUSTOMIZATIONS;
use super::tree::{Edits, Entry, Tree, YamlFile, join};
use super::{CandidateSource, FoundTarget, Inspection, chart_lock, kustomization, unknown};
use crate::api::{ChartPlace, ChartTarget, Finding, Reason};
use crate::argocd::target::Reading;
use crate::image::{Range, Version};
use crate::json::{at, list, text};

pub struct ChartEntry {
    pub chart: ChartTarget,
    /// Its file, and its JSON pointer there.
    path: String,
    pointer: String,
    content: Value,
}

impl ChartEntry {
    /// Those of the source in `folder` that come from a Helm repository or a registry.
    pub fn all(tree: Tree<'_>, folder: &str) -> Result<Vec<Self>, Finding> {
        let home = tree.resolve("", folder)?;
        let is_kustomization =
            |path: &String| KUSTOMIZATIONS.contains(&path.rsplit('/').next().unwrap_or_default());
        let mut found = Vec::new();
        for name in ["Chart.yaml", "requirements.yaml"] {
            found.extend(Self::in_file(&tree.parse(&tree.resolve(&home, name)?)?, ChartPlace::Dependency));
        }
        // `sources` passes over a kustomization that cannot be read.
        kustomization::in_folder(tree, &home)?.map(|path| tree.parse(&path)).transpose()?;
        for path in kustomization::sources(tree, &home).into_iter().filter(is_kustomization) {
            found.extend(Self::in_file(&tree.parse(&path)?, ChartPlace::HelmCharts));
        }
        Ok(found)
    }

    fn in_file(file: &YamlFile, place: ChartPlace) -> Vec<Self> {
        let [field, url, own_name] = match place {
            ChartPlace::HelmCharts => ["/helmCharts", "/repo", "/releaseName"],
            ChartPlace::Dependency | ChartPlace::TargetRevision => ["/dependencies", "/repository", "/alias"],
        };
        let entry = |(index, content): (usize, &Value)| {
            let (name, url) = (text(content, "/name"), text(content, url));
            let dependency = Some(text(content, own_name)).filter(|own| !own.is_empty()).unwrap_or(name);
            let repo_url = url.strip_prefix("alias:").map_or(url.into(), |name| format!("@{name}"));
            let chart = ChartTarget {
                place: Some(place),
                name: name.into(),
                repo_url,
                dependency: Some(dependency.into()),
            };
            let entry = Self {
                chart,
                path: file.path.clone(),
                pointer: format!("{field}/{index}"),
                content: content.clone(),
            };
            (!url.is_empty() && !url.starts_with("file://")).then_some(entry)
        };
        list(&file.first().1, field).iter().enumerate().filter_map(entry).collect()
    }

    /// The values that an entry of `helmCharts` gives its chart.
    pub fn values(&self, tree: Tree<'_>) -> Value {
        let file = tree
            .resolve(&self.folder(), text(&self.content, "/valuesFile"))
            .and_then(|path| tree.parse(&path));
        let mut values = file.map(|file| file.first().1).unwrap_or_default();
        if let inline @ Value::Object(_) = at(&self.content, "/valuesInline") {
            json_patch::merge(&mut values, inline);
        }
        values
    }

    /// Its exact version, or the one that its lock has for its range.
    pub fn version(&self, tree: Tree<'_>) -> Result<Version, Finding> {
        self.check_not_vendored(tree)?;
        let locked = |lock: YamlFile| Version::of_chart(text(at(&lock.first().1, &self.pointer), "/version"));
        let version = Version::of_chart(self.written()).or(self.lock(tree)?.and_then(locked));
        version.ok_or_else(|| self.chart.refuse_range(self.written(), None))
    }

    fn lock(&self, tree: Tree<'_>) -> Result<Option<YamlFile>, Finding> {
        let stem =
            self.path.strip_suffix(".yaml").filter(|_| self.chart.place == Some(ChartPlace::Dependency));
        Ok(stem.map(|stem| tree.parse(&format!("{stem}.lock"))).transpose()?.filter(|lock| lock.exists))
    }

    fn folder(&self) -> String {
        join(&self.path, "..")
    }

    fn written(&self) -> &str {
        text(&self.content, "/version")
    }

    /// The edits after which it has `version`. A range stays as it is if its lock can have that.
    fn edit(&self, tree: Tree<'_>, version: &Version) -> Result<Edits, Finding> {
        let (file, spelled) = (tree.parse(&self.path)?, version.for_helm());
        let (index, mut document) = file.first();
        let is_range = Version::of_chart(self.written()).is_none();
        let has_twin = self.check_twins(&file)?;
        let mut edits = Edits::new();
        if !is_range || has_twin || Range::resolve(self.written(), [&*spelled].into_iter()).is_none() {
            let entry = document.pointer_mut(&self.pointer).into_iter();
            entry.for_each(|entry| json_patch::merge(entry, &json!({ "version": spelled })));
            edits = file.rewritten(false, [(index, document.clone())])?;
        }
        if let Some(lock) = self.lock(tree)? {
            edits.extend(chart_lock::edit(lock, &document, &self.pointer, &spelled)?);
        }
        Ok(edits)
    }

    /// Whether the chart is a dependency twice. Helm then gives each the first archive that fits its range, whatever the
    /// lock says.
    fn check_twins(&self, file: &YamlFile) -> Result<bool, Finding> {
        let mut twins = Self::in_file(file, ChartPlace::Dependency);
        twins.retain(|other| other.chart.name == self.chart.name && other.pointer != self.pointer);
        match twins.iter().find(|twin| Version::of_chart(twin.written()).is_none()) {
            Some(twin) => Err(Finding::new(
                Reason::TouchesOtherFields,
                format!(
                    "the {} in /{} is a range, so it could move too; make it exact",
                    twin.chart.describe(),
                    self.path
                ),
            )),
            None => Ok(!twins.is_empty()),
        }
    }

    /// Helm looks for a dependency by its name alone, and builds none that it finds.
    fn check_not_vendored(&self, tree: Tree<'_>) -> Result<(), Finding> {
        let folder = tree.resolve(&self.folder(), "charts")?;
        let (Some(ChartPlace::Dependency), Entry::Folder(names)) = (self.chart.place, tree.entry(&folder)?)
        else {
            return Ok(());
        };
        let is_copy = |name: &&String| match name.strip_prefix(&self.chart.name) {
            Some("") => true,
            rest => {
                rest.and_then(|it| Version::of_chart(it.strip_prefix('-')?.strip_suffix(".tgz")?)).is_some()
            }
        };
        names.iter().find(is_copy).map_or(Ok(()), |copy| {
            let message = format!(
                "/{folder}/{copy} would go on being used, whatever version /{} names; remove it from git, so that \
                 Argo CD fetches the dependency",
                self.path
            );
            Err(Finding::new(Reason::NoEffect, message).blocking())
        })
    }
}

pub(super) fn find<'a>(
    candidate: &'a CandidateSource,
    chart: &'a ChartTarget,
    tree: Tree<'a>,
) -> Result<FoundTarget<'a>, Finding> {
    let entry = ChartEntry::all(tree, &candidate.folder)?.into_iter().find(|entry| entry.chart == *chart);
    let entry = entry.ok_or_else(|| {
        unknown(format!(
            "/{} has no {} on this branch; correct dependency",
            candidate.folder,
            chart.describe()
        ))
    })?;
    let version = entry.version(tree)?;
    let reading = Reading { entry: Some(entry.written().into()), version: Some(version), mirror: None };
    let inspection =
        Inspection { slot: candidate.slot.in_file(&entry.path), reading, inherited: None, hidden: None };
    Ok(FoundTarget { inspection, has_image: true, edit: Box::new(move |version| entry.edit(tree, version)) })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `Chart.yaml` after its first dependency has got 1.1.0, or the reason for refusing that.
    fn edited(dependencies: &str, locked: &str, vendored: &str) -> Result<String, Reason> {
        let chart = format!("dependencies: [{dependencies}]");
        let read = |path: &str| {
            Ok(match path {
                "Chart.yaml" => Entry::File(chart.as_bytes().into()),
                "Chart.lock" if !locked.is_empty() => {
                    Entry::File(format!("dependencies: [{locked}]").as_bytes().into())
                }
                "charts" => Entry::Folder([vendored.into()].into()),
                _ => Entry::Missing,
            })
        };
        let tree = Tree::new(&read);
        let entry = ChartEntry::all(tree, "").unwrap().remove(0);
        let edits = entry.version(tree).and_then(|_| entry.edit(tree, &"1.1.0".parse().unwrap()));
        let own = edits.map_err(|finding| finding.reason)?.into_iter().find(|(path, _)| path == "Chart.yaml");
        Ok(own.map_or(chart.clone(), |(_, bytes)| String::from_utf8(bytes).unwrap()))
    }

    #[test]
    fn a_dependency_is_written_only_so_that_helm_takes_that_version() {
        let entry = |version: &str| format!("{{name: a, repository: r, version: {version}}}");
        let [exact, range, new] = &["1.0.0", "1.x", "1.1.0"].map(entry);
        let two = |first: &str, second: &str| format!("{first}, {second}");
        for (dependencies, locked, vendored, expected) in [
            (exact.clone(), String::new(), "a-b-1.0.0.tgz", Ok(new.clone())),
            (range.clone(), exact.clone(), "", Ok(range.clone())),
            (two(range, exact), two(exact, exact), "", Ok(two(new, exact))),
            (two(exact, range), two(exact, exact), "", Err(Reason::TouchesOtherFields)),
            (range.clone(), String::new(), "", Err(Reason::InvalidSpec)),
            (exact.clone(), two(exact, exact), "", Err(Reason::WriteRefused)),
            (exact.clone(), String::new(), "a-1.0.0.tgz", Err(Reason::NoEffect)),
        ] {
            let expected = expected.map(|list| format!("dependencies: [{list}]"));
            assert_eq!(edited(&dependencies, &locked, vendored), expected, "{dependencies} {vendored}");
        }
    }
}
