//! Reads a policy that may have been written for a later release. To drop it would hand its target to another
//! policy, so it is read as far as it can be.

use serde_json::Value;
use serde_path_to_error::Segment;

use super::ImageUpdatePolicy;

/// Marks landfall's own copy of a policy whose spec is not whole, and says why. It is never stored.
const UNREADABLE: &str = "landfall.dev/unreadable";

impl ImageUpdatePolicy {
    /// Leaves out each value that cannot be read. The error is for a policy that lacks what every release needs,
    /// such as `applicationRef`.
    pub(crate) fn read(object: &Value) -> serde_json::Result<Self> {
        let (mut policy, problem) = match serde::Deserialize::deserialize(object) {
            Ok(whole) => (whole, None),
            Err(_) => Self::read_in_part(object.clone())?,
        };
        match problem {
            Some(problem) => {
                policy.metadata.annotations.get_or_insert_default().insert(UNREADABLE.into(), problem)
            }
            None => policy.metadata.annotations.as_mut().and_then(|all| all.remove(UNREADABLE)),
        };
        Ok(policy)
    }

    /// With the first field of the spec that was left out, and why.
    fn read_in_part(mut object: Value) -> serde_json::Result<(Self, Option<String>)> {
        let mut problem = None;
        loop {
            let error = match serde_path_to_error::deserialize(&object) {
                Ok(policy) => return Ok((policy, problem)),
                Err(error) => error,
            };
            let path: Vec<&Segment> = error.path().iter().collect();
            if matches!(path.first(), Some(Segment::Map { key }) if key == "spec") {
                problem.get_or_insert_with(|| error.to_string());
            }
            if remove(&mut object, &path).is_none() {
                return Err(error.into_inner());
            }
        }
    }

    /// What [`Self::read`] had to leave out of the spec, such as ``spec.preflight: unknown variant `Strict` ``.
    pub(crate) fn unreadable_field(&self) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(UNREADABLE).map(String::as_str)
    }

    /// Drops the annotations that no plan reads.
    pub(crate) fn trim_annotations(&mut self) {
        if let Some(all) = &mut self.metadata.annotations {
            all.retain(|name, _| {
                [UNREADABLE, super::RETRY_ANNOTATION, super::PROMOTE_TO_ANNOTATION].contains(&name.as_str())
            });
        }
    }
}

/// `None` if nothing is there.
fn remove(value: &mut Value, path: &[&Segment]) -> Option<Value> {
    match (path, value) {
        ([Segment::Map { key }], Value::Object(fields)) => fields.remove(key),
        ([Segment::Seq { index }], Value::Array(items)) => {
            (*index < items.len()).then(|| items.remove(*index))
        }
        ([Segment::Map { key }, rest @ ..], Value::Object(fields)) => {
            remove(fields.get_mut(key)?, rest).or_else(|| fields.remove(key))
        }
        ([Segment::Seq { index }, rest @ ..], Value::Array(items)) => remove(items.get_mut(*index)?, rest),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn case_50_what_cannot_be_read_is_left_out_and_named_if_it_is_in_the_spec() {
        let status = "status: {images: [{alias: api, state: Held, reason: Suspended, message: m, applied: Partly, desired: 1.0.0";
        for (spec, more_status, problem) in [
            ("suspend: true", "", None),
            ("preflight: Strict", "", Some("spec.preflight: unknown variant `Strict`")),
            (
                "windows: [{kind: Sometimes, schedule: a, duration: 1h}], rollback: 7",
                "",
                Some("spec.rollback: "),
            ),
            ("writeBack: {method: Git, git: {target: Jsonnet}}", "", Some("spec.writeBack.git.target: ")),
            ("suspend: true", ", lastWrite: {to: [1]}, seen: later", None),
        ] {
            let text = format!(
                "{{metadata: {{annotations: {{{UNREADABLE}: forged}}}}, {status}{more_status}}}]}},
                  spec: {{applicationRef: {{name: shop}}, images: [{{alias: api, repository: api}}], {spec}}}}}"
            );
            let policy = ImageUpdatePolicy::read(&serde_saphyr::from_str(&text).unwrap()).unwrap();
            let said = policy.unreadable_field();
            assert_eq!(
                said.map(|said| said.starts_with(problem.unwrap())),
                problem.map(|_| true),
                "{said:?}"
            );
            assert_eq!(policy.spec.images[0].alias, "api");
            assert_eq!(policy.status.unwrap().images[0].desired.as_deref(), Some("1.0.0"));
        }
        assert!(ImageUpdatePolicy::read(&json!({ "metadata": {}, "spec": { "images": [] } })).is_err());
    }
}
