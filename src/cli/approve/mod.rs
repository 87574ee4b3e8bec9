//! `landfall approve` and `landfall reject`

mod versions;

use std::fmt::Write;

use anstyle::Style;
use anyhow::Context;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::PostParams;
use kube::{Api, Resource, ResourceExt};

use super::cluster::{Cluster, Place, cause};
use super::named_version::NamedVersion;
use super::output::{Output, STRONG, styled};
use crate::api::{
    ApprovalDecision, ImageUpdateApproval, ImageUpdateApprovalSpec, ImageUpdatePolicy, ImageVersion,
    PolicyIdentity,
};

#[derive(clap::Args)]
#[command(
    after_help = "It makes an ImageUpdateApproval, and needs the right to create that and to get the policy."
)]
pub struct Arguments {
    /// The ImageUpdatePolicy.
    policy: String,

    /// The version that you mean: a tag, or tag@digest. May be repeated [default: all that wait for approval].
    #[arg(
        long = "image",
        visible_alias = "chart",
        env = "LANDFALL_IMAGE",
        value_name = "ALIAS=TAG",
        value_delimiter = ','
    )]
    images: Vec<NamedVersion>,

    /// Show the change, and make nothing.
    #[arg(long, env = "LANDFALL_DRY_RUN")]
    dry_run: bool,

    #[command(flatten)]
    place: Place,

    #[command(flatten)]
    output: Output,
}

#[tokio::main]
pub async fn execute(arguments: Arguments, decision: ApprovalDecision) -> anyhow::Result<()> {
    let cluster = arguments.place.connect().await?;
    let policy = cluster.policy(&arguments.policy).await?;
    let images = versions::resolve(&policy, &arguments.images, decision).map_err(anyhow::Error::msg)?;
    let policy_ref = PolicyIdentity { name: policy.name_any(), uid: policy.uid().unwrap_or_default() };
    let spec = ImageUpdateApprovalSpec { policy_ref, decision, images, by: user_name(&cluster).await? };
    let mut approval = ImageUpdateApproval::new("", spec);
    approval.metadata.name = None;
    approval.metadata.generate_name = Some(format!("{:.200}-", policy.name_any()).replace(".-", "-"));
    approval.owner_references_mut().extend(policy.owner_ref(&()));

    let api: Api<ImageUpdateApproval> = Api::namespaced(cluster.kube.clone(), &cluster.namespace);
    let parameters = PostParams { dry_run: arguments.dry_run, field_manager: None };
    let made = api
        .create(&parameters, &approval)
        .await
        .map_err(cause)
        .context("cannot create the ImageUpdateApproval")?;
    arguments.output.show(&made, || text(&policy, &made, arguments.dry_run))
}

async fn user_name(cluster: &Cluster) -> anyhow::Result<String> {
    let api: Api<SelfSubjectReview> = Api::all(cluster.kube.clone());
    let review = api.create(&PostParams::default(), &SelfSubjectReview::default()).await.map_err(cause);
    let name = review
        .map(|review| review.status?.user_info?.username)
        .context("cannot ask the cluster who you are")?;
    name.context("the cluster does not say who you are")
}

fn text(policy: &ImageUpdatePolicy, made: &ImageUpdateApproval, is_dry_run: bool) -> anyhow::Result<String> {
    let mut text = format!(
        "Policy {}/{}, for Application {}\n",
        policy.namespace().unwrap_or_default(),
        policy.name_any(),
        policy.spec.application_ref.name
    );
    for ImageVersion { alias, version } in &made.spec.images {
        let from = policy.status.as_ref().and_then(|status| status.image(alias)?.desired.as_deref());
        let change = match made.spec.decision {
            ApprovalDecision::Approve => format!("{} → {version}", from.unwrap_or("unknown")),
            ApprovalDecision::Reject => version.clone(),
        };
        writeln!(text, "  {}  {}", styled(STRONG, alias), styled(Style::new(), change))?;
    }
    let (by, name) = (&made.spec.by, made.name_any());
    let outcome = match made.spec.decision {
        _ if is_dry_run => "Nothing was made, since this is a dry run.".into(),
        ApprovalDecision::Approve => format!("Approved by {by}, in ImageUpdateApproval {name}."),
        ApprovalDecision::Reject => {
            format!("Rejected by {by}. To take that back, delete ImageUpdateApproval {name}.")
        }
    };
    Ok(text + &styled(Style::new(), outcome) + "\n")
}
