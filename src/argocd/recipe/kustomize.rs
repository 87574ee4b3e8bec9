//! `kustomize edit` for each of the source's options, in Argo CD's order, and then `kustomize build`.

use serde_json::Value;

use super::kustomizations::{self, Additions};
use super::{Capabilities, HelmProgram, RecipeBuilder, RecipeError, SourceError, helm};
use crate::argocd::files::Entry;
use crate::json::{at, flag, list, text, texts};

pub fn prepare(builder: &mut RecipeBuilder<'_>) -> Result<Vec<Vec<String>>, RecipeError> {
    let options = at(&builder.details.effective, "/kustomize").clone();
    let tree = builder.fetched.tree();
    let mut components = Vec::new();
    for component in texts(&options, "/components") {
        if !flag(&options, "/ignoreMissingComponents")
            || tree.entry(&tree.resolve(&builder.home, component)?)? != Entry::Missing
        {
            components.push(component.into());
        }
    }
    let is_fully_known = kustomizations::gather(
        builder,
        Additions { patches: list(&options, "/patches").to_vec(), components },
    )?;
    let mut commands = edits(builder, &options);
    commands.push(build(builder, &options, is_fully_known)?);
    Ok(commands)
}

fn edits(builder: &RecipeBuilder<'_>, options: &Value) -> Vec<Vec<String>> {
    let one =
        |field: &str| Vec::from_iter(Some(text(options, field).to_owned()).filter(|value| !value.is_empty()));
    let pairs = |field: &str, substitutes: bool| -> Vec<String> {
        let pair = |(name, value): (&String, &Value)| {
            let value = value.as_str().unwrap_or_default();
            format!("{name}:{}", if substitutes { builder.substituted(value) } else { value.into() })
        };
        at(options, field).as_object().into_iter().flatten().map(pair).collect()
    };
    let replicas = list(options, "/replicas").iter().map(|entry| {
        format!("{}={}", text(entry, "/name"), at(entry, "/count").to_string().trim_matches('"'))
    });
    let label_switches = [
        ("/forceCommonLabels", "--force"),
        ("/labelWithoutSelector", "--without-selector"),
        ("/labelIncludeTemplates", "--include-templates"),
    ];
    let annotations = pairs("/commonAnnotations", flag(options, "/commonAnnotationsEnvsubst"));
    let edit = |words: [&str; 2], switches: &[(&str, &'static str)], values: Vec<String>| {
        let switches = switches.iter().filter(|(field, _)| flag(options, field)).map(|(_, switch)| *switch);
        let start = ["edit"].into_iter().chain(words).chain(switches).chain(["--"]).map(String::from);
        (!values.is_empty()).then(|| start.chain(values).collect())
    };
    let edits = [
        edit(["set", "nameprefix"], &[], one("/namePrefix")),
        edit(["set", "namesuffix"], &[], one("/nameSuffix")),
        edit(
            ["set", "image"],
            &[],
            texts(options, "/images").map(|image| builder.substituted(image)).collect(),
        ),
        edit(["set", "replicas"], &[], replicas.collect()),
        edit(["add", "label"], &label_switches, pairs("/commonLabels", true)),
        edit(["add", "annotation"], &[("/forceCommonAnnotations", "--force")], annotations),
        edit(["set", "namespace"], &[], one("/namespace")),
    ];
    edits.into_iter().flatten().collect()
}

/// The `kustomize build` command. Of Argo CD's build options it takes those that run no plugin.
/// `--enable-helm` and `LoadRestrictionsNone` let a kustomization name any file on the disk, so they are
/// passed only if all its paths have been checked.
fn build(
    builder: &RecipeBuilder<'_>,
    options: &Value,
    is_fully_known: bool,
) -> Result<Vec<String>, SourceError> {
    let given = builder.sources.installation.kustomize_options.clone()?;
    let given: Vec<&str> = given.split([' ', '\t', '\n', '=']).collect();
    let mut arguments = vec!["build".to_owned(), ".".into()];
    if given.contains(&"--enable-managedby-label") {
        arguments.push("--enable-managedby-label".into());
    }
    if is_fully_known && given.contains(&"LoadRestrictionsNone") {
        arguments.push("--load-restrictor=LoadRestrictionsNone".into());
    }
    if is_fully_known && given.contains(&"--enable-helm") {
        let Capabilities { kube_version, api_versions } = helm::capabilities(builder, options)?;
        arguments.extend(["--enable-helm".into(), format!("--helm-kube-version={kube_version}")]);
        let helm = builder.sources.installation.helm.clone()?;
        arguments.extend((helm != HelmProgram::default()).then(|| format!("--helm-command={}", helm.name())));
        arguments.extend(api_versions.iter().map(|version| format!("--helm-api-versions={version}")));
    }
    Ok(arguments)
}
