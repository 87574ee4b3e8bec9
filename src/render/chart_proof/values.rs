//! How the user's values fare with a chart's new version: those that it no longer reads, and images that they hold back.

use serde_json::{Value, json};

use super::summary::listed;
use crate::api::{ChartPlace, ChartTarget, WarningReason};
use crate::argocd::files::{ChartEntry, Tree};
use crate::argocd::recipe::{Origin, Probe, VALUES_KIND};
use crate::image::Reference;
use crate::json::{at, text};
use crate::render::error::RenderError;
use crate::render::judge::RenderDiff;
use crate::render::output::Render;
use crate::render::session::{ChangedInput, RenderSession};

/// The most values that are each tried with a render.
const TRIED: usize = 12;

pub(super) struct Upgrade<'a> {
    /// Such as `chart redis 21.0.0`.
    pub name: &'a str,
    pub chart: &'a ChartTarget,
    pub source: usize,
    /// The new version.
    pub package: &'a Origin,
    pub changed: &'a ChangedInput,
    pub after: &'a Render,
}

impl Upgrade<'_> {
    pub async fn warnings(
        &self,
        session: &mut RenderSession<'_>,
    ) -> Result<Vec<(WarningReason, String)>, RenderError> {
        let name = self.name;
        let ignored = unless_unrenderable(self.ignored(session).await)?;
        let behind = unless_unrenderable(self.behind(session).await)?;
        let warn = |reason, names: Vec<String>, words: &dyn Fn(String) -> String| {
            (!names.is_empty()).then(|| (reason, words(listed(names))))
        };
        let warnings = [
            warn(WarningReason::ValuesIgnored, ignored, &|keys| {
                format!("{name} no longer reads these values: {keys}; see its upgrade notes")
            }),
            warn(WarningReason::BehindChart, behind, &|images| {
                format!(
                    "the Application's values keep images below those of {name}: {images}; remove those values, or raise them"
                )
            }),
        ];
        Ok(warnings.into_iter().flatten().collect())
    }

    /// The user's values that the old chart's defaults have a place for, and the new one's have not. One that a render
    /// shows to be read all the same is left out.
    async fn ignored(&self, session: &mut RenderSession<'_>) -> Result<Vec<String>, RenderError> {
        let Some((old, given)) = self.present(session).await? else { return Ok(Vec::new()) };
        let (old, new) = (session.fetch(&old).await?, session.fetch(self.package).await?);
        let [old, new] = session.read_files(move || [old, new].map(|it| it.default_values())).await?;
        let mut dropped = Vec::new();
        find_dropped(&given, &old, Some(&new), &mut Vec::new(), &mut dropped);
        let mut ignored = Vec::new();
        for (index, (path, value)) in dropped.into_iter().enumerate() {
            if index >= TRIED || !self.is_read(session, &path, value).await? {
                ignored.push(path.join("."));
            }
        }
        Ok(ignored)
    }

    /// The present version's package, and the values that it gets.
    async fn present(&self, session: &mut RenderSession<'_>) -> Result<Option<(Origin, Value)>, RenderError> {
        let spec = session.spec();
        let (origin, folder, chart) =
            (spec.origin(self.source), spec.path(self.source).to_owned(), self.chart.clone());
        let entry = move |tree: Tree<'_>| {
            let entry =
                ChartEntry::all(tree, &folder).ok()?.into_iter().find(|entry| entry.chart == chart)?;
            Some((Origin::of_chart(&chart, &entry.version(tree).ok()?), entry.values(tree)))
        };
        let (package, inline) = match self.chart.is_in_source() {
            true => (origin, Value::Null),
            false => match session.read_tree(&origin, entry).await? {
                Some(found) => found,
                None => return Ok(None),
            },
        };
        if self.chart.place == Some(ChartPlace::HelmCharts) {
            return Ok(Some((package, inline)));
        }
        let shown = session.probe(self.source, Probe { shows_values: true, ..Probe::default() }).await?;
        let all = shown
            .manifests
            .objects
            .iter()
            .find(|it| text(it, "/kind") == VALUES_KIND)
            .map(|it| at(it, "/values"));
        let own = self.chart.dependency.as_ref().map_or(all, |key| all?.get(key));
        Ok(own.map(|values| (package, values.clone())))
    }

    /// Whether another value for the key changes the new version's manifests.
    async fn is_read(
        &self,
        session: &mut RenderSession<'_>,
        path: &[&str],
        value: &Value,
    ) -> Result<bool, RenderError> {
        if self.chart.place == Some(ChartPlace::HelmCharts) {
            return Ok(false);
        }
        let other = match value {
            Value::Bool(is_on) => json!(!is_on),
            Value::Number(number) => json!(number.as_i64().unwrap_or_default().wrapping_add(1)),
            Value::Array(items) if !items.is_empty() => json!([]),
            _ => json!("landfall-trial"),
        };
        let keys = self.chart.dependency.as_deref().into_iter().chain(path.iter().copied());
        let probe =
            Probe { values: Some(keys.rfold(other, |value, key| json!({ key: value }))), ..Probe::default() };
        let tried =
            match session.render(&ChangedInput { probe, ..self.changed.clone() }, &[self.source]).await {
                Err(RenderError::Rejected(_)) => return Ok(true),
                tried => tried?,
            };
        let plain = session.render(self.changed, &[self.source]).await?;
        if RenderDiff::new(&plain, &tried, None).is_empty() {
            return Ok(false);
        }
        let again = session.repeat(&plain).await?;
        Ok(!RenderDiff::new(&plain, &tried, Some(&again)).is_empty())
    }

    /// The images that are below each version that the chart has of them by default.
    async fn behind(&self, session: &mut RenderSession<'_>) -> Result<Vec<String>, RenderError> {
        let defaults = session.default_images(self.package).await?;
        let describe = |own: &Reference| {
            let is_same = |it: &&Reference| {
                it.repository == own.repository || own.repository.is_mirror_of(&it.repository)
            };
            let default = defaults.iter().find(is_same)?;
            let is_behind = defaults.iter().filter(is_same).all(|it| own.version.is_below(&it.version));
            is_behind.then(|| format!("{} {} in place of {}", own.repository, own.version, default.version))
        };
        Ok(self.after.images().filter_map(describe).collect())
    }
}

/// Adds the leaves of `given` that differ from `old`, and for which only `old` has a place. A map that is empty by
/// default is a place for anything.
fn find_dropped<'a>(
    given: &'a Value,
    old: &Value,
    new: Option<&Value>,
    path: &mut Vec<&'a str>,
    found: &mut Vec<(Vec<&'a str>, &'a Value)>,
) {
    let Value::Object(fields) = given else {
        return found
            .extend((new.is_none() && given != old && !given.is_null()).then(|| (path.clone(), given)));
    };
    let is_open = |value: &Value| value.as_object().is_none_or(|fields| fields.is_empty());
    for (key, value) in
        fields.iter().filter(|(key, _)| *key != "global" || !path.is_empty()).collect::<Vec<_>>()
    {
        let below = match (old.get(key), new) {
            (Some(old), _) => {
                Some((old, new.and_then(|new| new.get(key).or(Some(new).filter(|it| is_open(it))))))
            }
            (None, None) if is_open(old) => Some((&Value::Null, None)),
            (None, _) => None,
        };
        if let Some((old, new)) = below {
            path.push(key);
            find_dropped(value, old, new, path, found);
            path.pop();
        }
    }
}

/// A warning can do without a render that fails for good, as that of a chart which needs values does.
fn unless_unrenderable(found: Result<Vec<String>, RenderError>) -> Result<Vec<String>, RenderError> {
    match found {
        Err(RenderError::Rejected(_) | RenderError::Unrenderable(_)) => Ok(Vec::new()),
        found => found,
    }
}
