//! The kinds that are watched for approvals.

use jiff::Timestamp;
use kube::api::{ApiResource, GroupVersionKind};
use kube::runtime::watcher::Config;
use serde::Deserialize;
use serde_json::Value;

use super::approvals::AdmissionPart;
use super::kinds::{Kind, Parsed, readable};
use super::{Name, Objects};
use crate::api::ImageUpdateApproval;
use crate::controller::watch::Importance;
use crate::json::{text, texts, time};

/// The chart gives it to the admission policy that binds `by` to the caller, and to its binding.
const ADMISSION_LABEL: &str = "landfall.dev/verifies=approver";

impl Kind for Parsed<ImageUpdateApproval> {
    const NAME: &str = "ImageUpdateApproval";
    const IMPORTANCE: Importance = Importance::IfInstalled("no approval and no rejection counts");

    fn resource() -> ApiResource {
        ApiResource::erase::<ImageUpdateApproval>(&())
    }
    fn trim(object: &Value) -> Self {
        ImageUpdateApproval::deserialize(object).map_err(|error| error.to_string())
    }
    fn names(cache: &Objects) -> Vec<Name> {
        cache.approvals.all.keys().cloned().collect()
    }
    fn is_cached(&self, _: &Name, _: &Objects) -> bool {
        false
    }
    fn put(cache: &mut Objects, name: Name, object: Option<Self>) {
        let approval = readable(Self::NAME, &name, object);
        let concerned = cache.approvals.put(name, approval);
        cache.wake(concerned);
    }
}

/// An admission policy or its binding, with when it was created. `None` if it refuses nothing.
#[derive(Clone, Debug)]
pub struct Admission<const IS_BINDING: bool>(Option<Timestamp>);

impl<const IS_BINDING: bool> Admission<IS_BINDING> {
    const PART: AdmissionPart = if IS_BINDING { AdmissionPart::Binding } else { AdmissionPart::Policy };
}

impl<const IS_BINDING: bool> Kind for Admission<IS_BINDING> {
    const NAME: &str =
        if IS_BINDING { "ValidatingAdmissionPolicyBinding" } else { "ValidatingAdmissionPolicy" };
    const IMPORTANCE: Importance = Importance::IfAllowed;

    fn resource() -> ApiResource {
        ApiResource::from_gvk(&GroupVersionKind::gvk("admissionregistration.k8s.io", "v1", Self::NAME))
    }
    fn narrow(all: Config) -> Config {
        all.labels(ADMISSION_LABEL)
    }
    fn trim(object: &Value) -> Self {
        let is_enforced = match Self::PART {
            AdmissionPart::Policy => text(object, "/spec/failurePolicy") != "Ignore",
            AdmissionPart::Binding => {
                text(object, "/spec/policyName") == text(object, "/metadata/name")
                    && texts(object, "/spec/validationActions").any(|action| action == "Deny")
            }
        };
        Self(time(object, "/metadata/creationTimestamp").filter(|_| is_enforced))
    }
    fn names(cache: &Objects) -> Vec<Name> {
        let own = cache.approvals.admission.keys().filter(|(part, _)| *part == Self::PART);
        own.map(|(_, name)| name.clone()).collect()
    }
    fn is_cached(&self, name: &Name, cache: &Objects) -> bool {
        cache.approvals.admission.get(&(Self::PART, name.clone())) == self.0.as_ref()
    }
    fn put(cache: &mut Objects, name: Name, object: Option<Self>) {
        let concerned = cache.approvals.put_admission((Self::PART, name), object.and_then(|part| part.0));
        cache.wake(concerned);
    }
}
