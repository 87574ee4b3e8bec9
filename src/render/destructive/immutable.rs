//! The fields that Kubernetes lets no update change, after the validation of each kind.

use serde_json::{Value, json};

use crate::json::{at, flag, list, text};
use crate::render::object::identity;

/// A field's JSON pointer, and the text that it has if it is left out.
type Field = (&'static str, &'static str);

const SELECTOR: Field = ("/spec/selector", "");
const CLAIM_TEMPLATES: &str = "/spec/volumeClaimTemplates";
const STORAGE: &str = "/spec/resources/requests/storage";

fn fields(group: &str, kind: &str) -> &'static [Field] {
    match (group, kind) {
        ("apps", "Deployment" | "DaemonSet" | "ReplicaSet") => &[SELECTOR],
        ("apps", "StatefulSet") => {
            &[SELECTOR, ("/spec/serviceName", ""), ("/spec/podManagementPolicy", "OrderedReady")]
        }
        ("batch", "Job") => &[SELECTOR, ("/spec/template", ""), ("/spec/completionMode", "NonIndexed")],
        ("", "PersistentVolumeClaim") => &[
            SELECTOR,
            ("/spec/accessModes", ""),
            ("/spec/storageClassName", ""),
            ("/spec/volumeMode", "Filesystem"),
            ("/spec/volumeName", ""),
            ("/spec/dataSource", ""),
        ],
        ("", "Secret") => &[("/type", "Opaque")],
        ("", "Service") => &[("/spec/loadBalancerClass", "")],
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => {
            &[("/roleRef/kind", ""), ("/roleRef/name", "")]
        }
        ("storage.k8s.io", "StorageClass") => &[
            ("/provisioner", ""),
            ("/parameters", ""),
            ("/reclaimPolicy", "Delete"),
            ("/volumeBindingMode", "Immediate"),
        ],
        ("storage.k8s.io", "CSIDriver") => {
            &[("/spec/attachRequired", "true"), ("/spec/volumeLifecycleModes", r#"["Persistent"]"#)]
        }
        ("networking.k8s.io", "IngressClass") => &[("/spec/controller", "")],
        ("scheduling.k8s.io", "PriorityClass") => {
            &[("/value", "0"), ("/preemptionPolicy", "PreemptLowerPriority")]
        }
        ("node.k8s.io", "RuntimeClass") => &[("/handler", "")],
        ("apiextensions.k8s.io", "CustomResourceDefinition") => &[("/spec/scope", "")],
        _ => &[],
    }
}

/// The fields, such as `spec.selector`, for which an update from `old` to `new` is refused.
pub fn changed(old: &Value, new: &Value) -> Vec<String> {
    let [group, kind, ..] = identity(old);
    let differs =
        |(pointer, default): &Field| stored(at(old, pointer), default) != stored(at(new, pointer), default);
    let mut found: Vec<&str> =
        fields(&group, &kind).iter().filter(|it| differs(it)).map(|(it, _)| *it).collect();
    match (&*group, &*kind) {
        ("apps", "StatefulSet") if claim_templates(old) != claim_templates(new) => {
            found.push(CLAIM_TEMPLATES)
        }
        ("", "PersistentVolumeClaim") if bytes(at(new, STORAGE)) < bytes(at(old, STORAGE)) => {
            found.push(STORAGE)
        }
        ("", "Service") => {
            // The class comes and goes with the type, and an address that is left out is kept.
            let have = |wanted: &str| [old, new].map(|service| text(service, "/spec/type") == wanted);
            found.retain(|_| have("LoadBalancer") == [true; 2]);
            let asks_for_address =
                !text(new, "/spec/clusterIP").is_empty() && have("ExternalName") == [false; 2];
            found.extend(["/spec/clusterIP"].iter().filter(|it| asks_for_address && differs(&(it, ""))));
        }
        ("", "Secret" | "ConfigMap") if flag(old, "/immutable") => {
            let content = ["/data", "/stringData", "/binaryData", "/immutable"];
            found.extend(content.into_iter().filter(|pointer| differs(&(pointer, ""))));
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            let is_kept = |name: &Value| list(new, "/spec/versions").iter().any(|it| at(it, "/name") == name);
            let in_storage = list(old, "/spec/versions").iter().find(|version| flag(version, "/storage"));
            found.extend(in_storage.filter(|it| !is_kept(at(it, "/name"))).map(|_| "/spec/versions"));
        }
        _ => {}
    }
    found.iter().map(|pointer| pointer.trim_start_matches('/').replace('/', ".")).collect()
}

/// A text that is equal for values which the API server stores alike.
fn stored(value: &Value, default: &str) -> String {
    match without_blanks(value) {
        None => default.into(),
        Some(Value::String(text)) => text,
        Some(value) => value.to_string(),
    }
}

/// `None` for null, and for a list or a map with nothing in it.
fn without_blanks(value: &Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Array(items) => (!items.is_empty()).then(|| items.iter().filter_map(without_blanks).collect()),
        Value::Object(fields) => {
            let kept = fields.iter().filter_map(|(key, value)| Some((key.clone(), without_blanks(value)?)));
            Some(Value::Object(kept.collect())).filter(|kept| *kept != json!({}))
        }
        value => Some(value.clone()),
    }
}

fn claim_templates(set: &Value) -> Vec<String> {
    let normal = |claim: &Value| {
        let mut spec = at(claim, "/spec").clone();
        let mode = stored(at(claim, "/spec/volumeMode"), "Filesystem");
        let requests = json!({ "storage": bytes(at(claim, STORAGE)) });
        json_patch::merge(&mut spec, &json!({ "volumeMode": mode, "resources": { "requests": requests } }));
        stored(&json!({ "metadata": at(claim, "/metadata"), "spec": spec }), "")
    };
    list(set, CLAIM_TEMPLATES).iter().map(normal).collect()
}

/// Of a quantity such as `8Gi`.
fn bytes(quantity: &Value) -> Option<f64> {
    let written = stored(quantity, "");
    let number = written.trim_end_matches(char::is_alphabetic);
    let unit = written.strip_prefix(number)?.to_uppercase();
    let base: f64 = if unit.ends_with('I') { 1024.0 } else { 1000.0 };
    let power = unit.chars().next().and_then(|prefix| "KMGTPE".find(prefix)).map_or(0, |index| index + 1);
    Some(number.parse::<f64>().ok()? * base.powi(power as i32))
}
