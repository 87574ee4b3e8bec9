use landfall::api::{ImageUpdatePolicy, ImageUpdatePolicySet};
use landfall::config::Config;
use landfall::migrate::{Inventory, Migration, ObjectName, migrate};
use landfall::plan::git::message::{self, Names, Update};
use serde_json::{Value, json};

use crate::{merged, yaml};

fn migrated(case: &Value) -> Migration {
    let mut app = yaml(
        "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop},
          spec: {source: &source {repoURL: 'https://g.io/shop/deploy.git', path: chart}},
          status: {sourceType: Helm, sync: {comparedTo: {source: *source}}, summary: {images: ['a.io/api:1.0.0']}}}",
    );
    for (key, value) in case["annotations"].as_object().into_iter().flatten() {
        app["metadata"]["annotations"][format!("argocd-image-updater.argoproj.io/{key}")] = value.clone();
    }
    json_patch::merge(&mut app, case.get("app").unwrap_or(&json!({})));
    let updater = case.get("updater").map(|spec| {
        json!({ "apiVersion": "argocd-image-updater.argoproj.io/v1alpha1", "kind": "ImageUpdater", "metadata": { "name": "old" }, "spec": spec })
    });
    let mut inventory = Inventory::default();
    for object in [app].into_iter().chain(updater).chain(case["more"].as_array().cloned().unwrap_or_default())
    {
        inventory.add(object, "argocd").unwrap();
    }
    for name in case["lacks"].as_array().into_iter().flatten() {
        inventory.lacks_secret(ObjectName::new("argocd", name.as_str().unwrap()));
    }
    migrate(&inventory, false)
}

fn report(migration: &Migration) -> String {
    let mut text = String::new();
    for section in &migration.report.sections {
        text += &format!("{}: {}\n", section.subject, section.outcome.as_deref().unwrap_or_default());
        text.extend(section.notes.iter().map(|note| format!("{:?} {}\n", note.verdict, note.text)));
    }
    text.extend(migration.report.commands.iter().map(|command| format!("{}\n", command.line)));
    text
}

fn specs(migration: &Migration) -> Value {
    let spec = |object: &Value| {
        let name = object["metadata"]["name"].as_str().unwrap().to_owned();
        if object["kind"] == "ImageUpdatePolicy" {
            let policy: ImageUpdatePolicy = serde_json::from_value(object.clone()).unwrap();
            assert_eq!(policy.spec.application_ref.name, name);
        } else {
            serde_json::from_value::<ImageUpdatePolicySet>(object.clone())
                .unwrap()
                .spec
                .template
                .spec_for("a")
                .unwrap();
        }
        let spec = merged(object["spec"].clone(), "applicationRef: null").to_string();
        (
            name,
            serde_json::from_str::<Value>(
                &spec.replace(r#","strategy":"Semver""#, "").replace(r#""strategy":"Semver""#, ""),
            )
            .unwrap(),
        )
    };
    migration.objects.iter().map(spec).collect()
}

#[test]
fn each_setting_is_carried_over_or_reported() {
    let mut wrong = Vec::new();
    for case in yaml(include_str!("migrate.yaml")).as_array().unwrap() {
        let (name, migration) = (&case["name"], migrated(case));
        let (report, values) = (report(&migration), &migration.chart_values);
        for (field, found) in [("makes", &specs(&migration)), ("values", values)] {
            wrong.extend(
                case.get(field)
                    .filter(|expected| *expected != found)
                    .map(|_| format!("{name}: {field} {found}")),
            );
        }
        let says = case["says"].as_array().unwrap();
        let unsaid: Vec<_> = says.iter().filter(|part| !report.contains(part.as_str().unwrap())).collect();
        if !unsaid.is_empty() || (says.is_empty() && !migration.report.sections[0].notes.is_empty()) {
            wrong.push(format!("{name}: {unsaid:?} in\n{report}"));
        }
        assert!(
            !format!("{report}{values}{:?}", migration.objects).contains("marker"),
            "{name} shows a secret"
        );
        Config::parse(values.get("config").unwrap_or(&json!({})).to_string().as_bytes()).unwrap();
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_write_back_target_has_its_file() {
    for (target, expected) in [
        ("kustomization", "{target: Kustomization}"),
        ("kustomization:/base", "{target: Kustomization, path: /base}"),
        ("env/kustomization.yaml", "{target: Kustomization, path: /env/kustomization.yaml}"),
        ("helmvalues", "{target: HelmValues, path: values.yaml}"),
        ("helmvalues:../prod.yaml", "{target: HelmValues, path: ../prod.yaml}"),
        ("env/prod.yml", "{target: HelmValues, path: /env/prod.yml}"),
        ("chart/.argocd-source.yaml", "{target: OverrideFile, path: /chart/.argocd-source.yaml}"),
    ] {
        let annotations =
            json!({ "image-list": "a.io/api", "write-back-method": "git", "write-back-target": target });
        assert_eq!(
            specs(&migrated(&json!({ "annotations": annotations })))["shop"]["writeBack"]["git"],
            yaml(expected),
            "{target}"
        );
    }
}

#[test]
fn only_a_write_back_to_git_brings_notes_on_commits() {
    for (method, is_said) in [("git", true), ("argocd", false)] {
        let updater = yaml(&format!(
            "{{writeBackConfig: {{method: {method}}}, applicationRefs: [{{namePattern: '*',
              labelSelectors: {{matchLabels: {{method: Git}}}}, images: [{{alias: api, imageName: a.io/api}}]}}]}}"
        ));
        let report = report(&migrated(&json!({ "updater": updater })));
        assert_eq!(report.contains("commits are by landfall"), is_said, "{report}");
    }
}

/// Each expected text is what Go's `text/template` prints.
#[test]
fn a_commit_template_says_the_same_in_jinja() {
    let update = |name: &str| Update {
        repository: name.into(),
        from: "1".into(),
        to: "2".into(),
        ..Update::default()
    };
    let names = Names { application: "shop".into(), ..Names::default() };
    for (template, expected) in [
        (
            "build: {{ .AppName }}\n\n{{ range .AppChanges -}}\n{{ .Image }} '{{ .OldTag }}' to '{{ .NewTag }}'\n{{ end -}}\n",
            Some("build: shop\n\na '1' to '2'\nb '1' to '2'"),
        ),
        (
            "{{range $i, $c := .AppChanges}}{{if $i}}, {{end}}{{$.AppName}}/{{$c.Image}} {{.OldTag}}{{$c.NewTag}}{{end}}",
            Some("shop/a 12, shop/b 12"),
        ),
        (
            "{{/* a */}}{% x %} {# y #} {{- \" z\" }} {{ if gt (len .AppChanges) 2 }}many{{ else if eq .AppName `shop` }}12{{ else }}no{{ end }}",
            Some("{% x %} {# y #} z 12"),
        ),
        (
            "{{ (index .AppChanges 0).Image }} {{ with index .AppChanges 0 }}{{ .OldTag }}{{ $t := .NewTag }}{{ $t }}{{ end }}",
            Some("a 12"),
        ),
        (
            "{{ range .AppChanges }}12{{- if and .Image (index .Labels \"r\") }}\n{{- $s := index .Labels \"s\" }}{{ $s }}{{ end }}.{{ end }}",
            Some("12.12."),
        ),
        ("{{ printf \"%s\" .AppName }}", None),
        ("{{ .AppName | len }}", None),
        ("{{ .Unknown }}", None),
        ("{{ range .AppChanges }}", None),
        ("{{ .AppName", None),
    ] {
        let mut inventory = Inventory::default();
        inventory.commit_template = Some(template.into());
        let migration = migrate(&inventory, false);
        let jinja = migration.chart_values["config"]["git"]["commit"]["message"].as_str();
        let text =
            jinja.map(|jinja| message::commit(Some(jinja), &names, &[update("a"), update("b")]).unwrap());
        assert_eq!(text.as_deref().map(str::trim_end), expected, "{template}: {}", report(&migration));
        assert_eq!(
            report(&migration).contains("Dropped the commit template, which"),
            expected.is_none(),
            "{template}"
        );
        assert!(!report(&migration).contains("Labels"));
    }
}

#[test]
fn a_secret_is_said_to_lack_a_host_only_if_the_operator_would_not_use_it() {
    for (url, docker_key, is_used) in [
        ("https://g.io/shop", "a.io", true),
        ("g.io", "a.io", true),
        ("https://g.io/Shop", "a.io", true),
        ("https://g.io:8443/shop", "a.io", false),
        ("https://g.io/shop", "https://bot@a.io/v1/", true),
        ("https://g.io/shop", "b.io", false),
    ] {
        let mut case = yaml(
            "annotations: {image-list: a=a.io/api, a.pull-secret: 'pullsecret:argocd/both', write-back-method: 'git:secret:both'}",
        );
        let docker_config = json!({ "auths": { docker_key: {} } }).to_string();
        case["more"] = json!([{ "apiVersion": "v1", "kind": "Secret", "metadata": { "name": "both" },
            "stringData": { "url": url, "password": "marker", ".dockerconfigjson": docker_config } }]);
        let report = report(&migrated(&case));
        let warns = report.contains("does not cover") || report.contains("has no entry");
        assert_eq!(warns, !is_used, "{url} {docker_key}: {report}");
    }
}
