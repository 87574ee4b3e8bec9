//! The binary and its configuration file, with no cluster.

use std::process::{Command, Output};
use std::time::Duration;

use landfall::config::Config;

fn landfall(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_landfall"));
    command.env_clear().env("KUBECONFIG", "no-such-kubeconfig").args(arguments).output().unwrap()
}

#[test]
fn the_generated_files_are_current() {
    let mut all = Vec::new();
    for (plural, singular) in [
        ("imageupdatepolicies", "imageupdatepolicy"),
        ("imageupdatepolicysets", "imageupdatepolicyset"),
        ("imageupdateapprovals", "imageupdateapproval"),
        ("imageupdatenotifiers", "imageupdatenotifier"),
    ] {
        let (crd, schema) =
            (landfall(&["crd", plural]).stdout, landfall(&["crd", plural, "--json-schema"]).stdout);
        for (path, printed) in [
            (format!("crds/{plural}.yaml"), &crd),
            (format!("charts/landfall/files/{plural}.yaml"), &crd),
            (format!("schemas/{singular}_v1alpha1.json"), &schema),
        ] {
            assert!(std::fs::read(&path).unwrap() == *printed, "{path} is stale: run `make generate`");
        }
        all.push(crd);
    }
    assert!(landfall(&["crd"]).stdout == all.join(&b"---\n"[..]));
}

#[test]
fn the_chart_has_the_binarys_version() {
    let chart: serde_json::Value =
        serde_saphyr::from_str(include_str!("../charts/landfall/Chart.yaml")).unwrap();
    assert_eq!([&chart["version"], &chart["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
}

#[test]
fn every_field_has_a_description() {
    fn check(path: &str, schema: &serde_json::Value) {
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            assert!(field["description"].is_string(), "{path}.{name}");
            check(&format!("{path}.{name}"), field.get("items").unwrap_or(field));
        }
    }
    for resource in ["iup", "iups", "iua"] {
        let schema: serde_json::Value =
            serde_json::from_slice(&landfall(&["crd", resource, "--json-schema"]).stdout).unwrap();
        assert_eq!(schema["properties"]["spec"]["additionalProperties"], false);
        check(resource, &schema);
    }
}

#[test]
fn a_start_that_cannot_work_says_why() {
    for (arguments, says) in [
        (&["run"][..], "cannot find a cluster"),
        (&["run", "--config", "missing.yaml"], "cannot read the configuration missing.yaml"),
        (&["run", "--config", "environment.yml"], "unknown field `channels`"),
        (&["run", "--webhook-listen", "127.0.0.1:0"], "--webhook-secret-dir"),
        (
            &["run", "--webhook-listen", "127.0.0.1:0", "--webhook-secret-dir", "nowhere"],
            "cannot read the secret folder nowhere",
        ),
        (
            &[
                "run",
                "--webhook-listen=127.0.0.1:0",
                "--webhook-secret-dir=crds",
                "--webhook-tls-cert=LICENSE",
                "--webhook-tls-key=LICENSE",
            ],
            "LICENSE holds no certificate",
        ),
        (&["run", "--metrics-listen", "8080"], "such as 127.0.0.1:8080"),
    ] {
        let output = landfall(arguments);
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && said.contains(says), "{said}");
    }
}

#[test]
fn a_configuration_is_read_however_it_was_saved() {
    let plain = "registries:\n  - host: Example.com:5000\n    url: http://127.0.0.1:5000\nlimits:\n  requestTimeout: 1m\n";
    let config = Config::parse(plain.as_bytes()).unwrap();
    assert_eq!(
        config.registry("example.com:5000").unwrap().url.as_ref().unwrap().as_str(),
        "http://127.0.0.1:5000/"
    );
    assert_eq!((config.limits.request_timeout, config.limits.tags), (Duration::from_secs(60), 500_000));

    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    for saved in
        [utf16, windows.into(), format!("---\n# ours\n{plain}...\n").into(), format!("{plain}---\n").into()]
    {
        assert_eq!(Config::parse(&saved).as_ref(), Ok(&config));
    }
    for empty in ["", "# nothing yet\n", "{}", "registries:\n", "limits:\n"] {
        assert_eq!(Config::parse(empty.as_bytes()), Ok(Config::default()), "{empty:?}");
    }
}

#[test]
fn a_bad_configuration_names_the_cause_and_no_password() {
    for (text, says) in [
        ("registries: [{host: a.io, uri: x}]", "unknown field `uri`"),
        ("registries:\n- host: https://a.io", "with no scheme or path at line 2"),
        ("registries: [{host: registry}]", "as in image names"),
        ("registries: [{host: a.io, url: 'a.io:5000'}]", "http:// or https://"),
        ("registries: [{host: a.io, url: 'https://bot:marker@a.io'}]", "no login"),
        ("registries: [{host: docker.io}, {host: index.docker.io}]", "docker.io is listed twice"),
        ("registries: [{host: a.io, proxy: 'bot:marker@proxy'}]", "proxy must be a URL"),
        ("registries: [{host: a.io, clientCertFile: a}]", "a.io needs both clientCertFile and clientKeyFile"),
        ("registries: [{host: a.io, mirror: b.io, caFile: a}]", "move its other keys to the mirror's host"),
        ("registries: [{host: a.io, mirror: '*.b.io'}]", "name one host"),
        ("registries: [{host: a.io, mirror: 'https://b.io'}]", "no scheme"),
        ("registries: [{host: a.io, requestsPerSecond: 0}]", "nonzero"),
        ("registries: [{host: a.io, credentials: [{prefix: team}]}]", "exactly one of secretRef"),
        ("registries: [{host: a.io, credentials: [{ecr: {}, helper: a}]}]", "exactly one of secretRef"),
        ("registries: [{host: a.io, credentials: [{password: marker}]}]", "unknown field `password`"),
        ("registries: [{host: a.io, credentials: [{ecr: {}}, {helper: a}]}]", "the same prefix"),
        ("registries: [{host: a.io, credentials: [{prefix: a.io/team, helper: a}]}]", "give only the path"),
        ("allowedRegistries:\n- ghcr.io\n- team/app", "such as ghcr.io/team"),
        ("webhooks: {google: {serviceAccount: a}}", "missing field `audience`"),
        ("limits: {requestTimeout: 30}", "such as 30s"),
        ("registries: []\n---\nlimits: {tags: 1}", "document"),
    ] {
        let error = Config::parse(text.as_bytes()).unwrap_err();
        assert!(error.contains(says) && !error.contains("marker"), "{error}");
    }
}

#[test]
fn bad_defaults_for_git_name_the_key() {
    for (git, says) in [
        ("{comit: {}}", "comit"),
        ("{commit: {signoff: true}}", "no key git.commit.signoff"),
        (
            "{commit: {signing: {secretRef: {name: a, namespace: b}}}}",
            "no key git.commit.signing.secretRef.namespace",
        ),
        ("{commit: {message: '{{ .AppName }}'}}", "git.commit.message"),
        ("{commit: {author: {name: 'a <b>', email: c}}}", "git.commit.author"),
        ("{pullRequest: {provider: github}}", "GitHub"),
    ] {
        let error = Config::parse(format!("git: {git}").as_bytes()).unwrap_err();
        assert!(error.contains(says), "{says:?} is not in {error:?}");
    }
    assert_eq!(Config::parse(b"git:\n  commit:\n    # signOff: true\n"), Ok(Config::default()));
}

#[test]
fn completions_know_each_command_and_its_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let script = String::from_utf8(landfall(&["completions", shell]).stdout).unwrap();
        assert!(["explain", "init", "wait", "timeout"].iter().all(|word| script.contains(word)), "{shell}");
    }
}

const OLD: &str = "tests/migrate/cluster.yaml";

#[test]
fn migrate_keeps_policies_and_words_apart() {
    let output = landfall(&["migrate", "-f", OLD, "--dry-run-policies"]);
    let objects: Vec<serde_json::Value> = serde_saphyr::from_slice_multiple(&output.stdout).unwrap();
    let [policy, set] = objects.as_slice() else { panic!("{objects:?}") };
    assert_eq!(policy["spec"]["images"][0]["select"]["range"], "1.10");
    assert_eq!([&policy["spec"]["dryRun"], &set["spec"]["template"]["spec"]["dryRun"]], [true; 2]);
    let said = String::from_utf8(output.stderr).unwrap();
    for part in [
        "Application argocd/shop: policy shop\n",
        "  not carried  max-concurrent-apps",
        "requestsPerSecond: 10",
        "  kubectl patch secret git-login",
    ] {
        assert!(said.contains(part), "{part:?} is not in {said}");
    }
}

#[test]
fn migrate_reads_files_however_they_were_saved_and_names_a_bad_one() {
    let (folder, plain) = (tempfile::tempdir().unwrap(), std::fs::read_to_string(OLD).unwrap());
    let run = |name: &str, content: &[u8], argument: &str| {
        std::fs::write(folder.path().join(name), content).unwrap();
        let output = landfall(&["migrate", "-f", folder.path().join(argument).to_str().unwrap()]);
        (output.status.success(), output.stdout, String::from_utf8(output.stderr).unwrap())
    };
    let expected = landfall(&["migrate", "-f", OLD]).stdout;
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let items: Vec<serde_json::Value> = serde_saphyr::from_multiple(&plain).unwrap();
    let list = serde_json::json!({ "apiVersion": "v1", "kind": "List", "items": items }).to_string();
    for saved in [
        utf16,
        format!("\u{feff}{}", plain.replace('\n', "\r\n")).into(),
        plain.replace('\n', "\r").into(),
        list.into(),
    ] {
        assert_eq!(run("old.yaml", &saved, "old.yaml").1, expected);
    }

    let updater = "{apiVersion: argocd-image-updater.argoproj.io/v1alpha1, kind: ImageUpdater, metadata: {name: a}, spec: ";
    for (content, says) in [
        ("a: b\n---\nb: [".into(), "line 3"),
        (
            format!("{updater} {{}}}}"),
            "ImageUpdater argocd/a cannot be read: missing field `applicationRefs`",
        ),
        (format!("{updater} {{applicationRefs: [{{namePattern: '['}}]}}}}"), "a name pattern cannot be read"),
        (
            "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: '{{ .name }}'}}".into(),
            "render it first",
        ),
        ("{apiVersion: v1, kind: Service}".into(), "nothing to make a policy of"),
        (
            "annotations: {argocd-image-updater.argoproj.io/image-list: a}".into(),
            "is no Application or ImageUpdater",
        ),
    ] {
        let (works, printed, said) = run("bad.yaml", content.as_bytes(), "bad.yaml");
        assert!(!works && printed.is_empty() && said.contains(says), "{says:?} is not in {said}");
    }
    // In a folder, one bad file stops no other.
    let (works, printed, said) = run("bad.yaml", b"[", "");
    assert!(works && printed == expected && said.contains("bad.yaml: "), "{said}");
}
