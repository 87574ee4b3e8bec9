//! What some writes would change in the manifests, in a form that may be shown.

use serde::Serialize;
use serde_json::Value;

use super::difference::Difference;
use super::error::RenderError;
use super::judge::RenderDiff;
use super::object::title;
use super::session::RenderSession;
use super::{applying, destructive};
use crate::json::text;
use crate::plan::proof::{ProofError, TrialWrite};

const HIDDEN: &str = "(hidden)";

#[derive(Serialize)]
pub struct Preview {
    pub objects: Vec<ObjectChange>,
    /// Each change that would lose data, or that the API server would refuse.
    pub destructive: Vec<String>,
}

#[derive(Serialize)]
pub struct ObjectChange {
    /// Such as `Deployment api`.
    pub object: String,
    pub fate: ObjectFate,
    pub fields: Vec<FieldChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum ObjectFate {
    Added,
    Removed,
    Changed,
}

#[derive(Serialize)]
pub struct FieldChange {
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

/// What is random is left out.
pub async fn preview(session: &mut RenderSession<'_>, writes: &[TrialWrite]) -> Result<Preview, ProofError> {
    let changed = applying::apply(session, &Vec::from_iter(writes)).await?.map_err(ProofError::Refused)?;
    let written = writes.iter().map(|write| write.slot.index());
    let sources = applying::affected_sources(session, &Vec::from_iter(written), &changed).await;
    sources.outage.map_or(Ok(()), |why| Err(RenderError::Outage(why)))?;
    let failed =
        |when: &str, error| ProofError::Unknown(format!("the source does not render {when}: {error}"));
    let before = session.baseline(&sources.indexes).await.map_err(|error| failed("as it is", error))?;
    let after =
        session.render(&changed, &sources.indexes).await.map_err(|error| failed("with the update", error))?;
    let again = session.repeat(&before).await?;

    let diff = RenderDiff::new(&before, &after, Some(&again));
    let by_object = diff.differences().chunk_by(|one, other| std::ptr::eq(one.object, other.object));
    Ok(Preview {
        objects: by_object.filter_map(ObjectChange::of).collect(),
        destructive: destructive::find(
            [&before, &again, &after].map(|it| &it.manifests),
            changed.spec.destination(),
        ),
    })
}

impl ObjectChange {
    fn of(differences: &[Difference<'_>]) -> Option<Self> {
        let first = differences.first()?;
        let fate = match (first.path.is_empty(), first.before) {
            (true, None) => ObjectFate::Added,
            (true, Some(_)) => ObjectFate::Removed,
            (false, _) => ObjectFate::Changed,
        };
        let fields = differences.iter().filter(|it| !it.path.is_empty()).map(FieldChange::of).collect();
        Some(Self { object: title(first.object), fate, fields })
    }
}

impl FieldChange {
    fn of(difference: &Difference<'_>) -> Self {
        // A Secret's annotations may hold a copy of its data.
        let is_public = text(difference.object, "/kind") != "Secret"
            || matches!(&difference.path[..], [first, second, ..] if first == "metadata" && second != "annotations");
        let shown =
            |value: Option<&Value>| value.map(|value| if is_public { value.clone() } else { HIDDEN.into() });
        Self { path: difference.field(), before: shown(difference.before), after: shown(difference.after) }
    }
}
