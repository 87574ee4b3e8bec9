//! Taking over from argocd-image-updater. `left-by-peer.yaml` has what the real one has written, and with
//! `PEER` set it writes it again.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use landfall_e2e::peer::{self, GROUP};
use landfall_e2e::{Programs, REGISTRY, Scenario, documents, project};
use serde_json::{Value, json};

crate::tests![takeover];

const RECORD: &str = "e2e/fixtures/takeover/left-by-peer.yaml";
const HEADER: &str = "# What argocd-image-updater 1.3.0 leaves for cases.yaml. The test writes it anew with PEER and RECORD set.\n";

struct Case {
    key: String,
    s: Scenario,
    given: Value,
    /// The newest version.
    version: String,
}

async fn takeover(s: Scenario) -> Result<()> {
    let all = documents(include_str!("../../fixtures/takeover/cases.yaml"))?.remove(0);
    let mut cases =
        try_join_all(all.as_object().context("no map")?.iter().map(|(key, given)| Case::new(&s, key, given)))
            .await?;
    let updater = peer::updater(&s.name, cases.iter().map(Case::entry).collect());
    s.apply(&updater.to_string()).await?;

    if let Some(binary) = peer::binary()? {
        try_join_all(cases.iter().map(|case| case.deploy(&case.given))).await?;
        Programs::run(peer::command(&s.lab, &binary, REGISTRY, &json!({}))?.arg("--once")).await?;
        if std::env::var_os("RECORD").is_some() {
            let left: BTreeMap<_, _> = cases
                .iter()
                .map(|case| &case.key)
                .zip(try_join_all(cases.iter().map(Case::state)).await?)
                .collect();
            std::fs::write(project(RECORD), HEADER.to_owned() + &serde_saphyr::to_string(&left)?)?;
        }
        try_join_all(cases.iter().map(|case| case.s.refresh())).await?;
    }
    let left = documents(&std::fs::read_to_string(project(RECORD))?)?.remove(0);
    if peer::binary()?.is_none() {
        try_join_all(cases.iter().map(|case| case.deploy(&left[&case.key]))).await?;
    }
    try_join_all(cases.iter().map(Case::until_running)).await?;

    let (code, list, report) =
        s.landfall(&["migrate", "--updater-namespace", &s.name, "--output=json"]).await?;
    ensure!(code == 0, "{report}");
    let list: Value = serde_json::from_str(&list)?;
    try_join_all(cases.iter_mut().map(|case| case.take_over(&list, &left))).await?;
    s.lab.cluster.api_of(&updater).0.delete(&s.name, &Default::default()).await?;
    Ok(())
}

impl Case {
    async fn new(s: &Scenario, key: &str, given: &Value) -> Result<Self> {
        let s = Scenario::new(&s.lab, &s.sibling(key).name).await?;
        let mut case =
            Self { key: key.into(), given: s.yaml(&given.to_string())?, s, version: String::new() };
        case.push("1.1.0").await.map(|()| case)
    }

    fn image(&self) -> &str {
        self.given["image"].as_str().unwrap()
    }

    async fn push(&mut self, tag: &str) -> Result<()> {
        self.version = match self.given["digest"] == true {
            true => format!("prod@{}", self.s.push(self.image(), "prod").await?),
            false => self.s.push(self.image(), tag).await.map(|_| tag.into())?,
        };
        Ok(())
    }

    /// What changes with each version, and its name in the record.
    fn placeholder(&self) -> (&str, &str) {
        (
            self.version.trim_start_matches("prod@"),
            if self.given["digest"] == true { "${DIGEST}" } else { "1.1.0" },
        )
    }

    fn entry(&self) -> Value {
        let mut entry = self.given.get("entry").cloned().unwrap_or(json!({ "useAnnotations": true }));
        entry["namePattern"] = json!(self.s.name);
        entry
    }

    async fn deploy(&self, state: &Value) -> Result<()> {
        let (version, name) = self.placeholder();
        let state: Value = serde_json::from_str(&state.to_string().replace(name, version))?;
        let files = state["files"].as_object().into_iter().flatten();
        let files: Vec<(String, &str)> =
            files.map(|(path, text)| (self.s.expand(path), text.as_str().unwrap())).collect();
        self.s.commit(&files.iter().map(|(path, text)| (path.as_str(), *text)).collect::<Vec<_>>()).await?;
        let mut app =
            self.s.application_manifest(&self.s.name, &json!({ "source": state["source"] }).to_string())?;
        for (key, value) in self.given["annotations"].as_object().into_iter().flatten() {
            app["metadata"]["annotations"][format!("{GROUP}/{key}")] = value.clone();
        }
        self.s.apply(&app.to_string()).await?;
        self.s.until_deployed().await
    }

    async fn until_running(&self) -> Result<()> {
        self.s.until_running(self.image(), &[&format!("${{IMAGES}}/{}:{}", self.image(), self.version)]).await
    }

    /// The source, and the files that are not the fixtures', with placeholders.
    async fn state(&self) -> Result<Value> {
        let mut state = json!({ "source": self.s.application().await?["spec"]["source"], "files": {} });
        json_patch::merge(&mut state, &json!({ "source": { "repoURL": null, "targetRevision": null } }));
        let (repository, folder) = (self.s.repository(), self.given["source"]["path"].as_str().unwrap());
        for path in
            repository.served(&["ls-tree", "--name-only", "main", &format!("{folder}/")]).await?.lines()
        {
            let original = project("e2e/fixtures/repository").join(path);
            if !original.is_dir() {
                let text = repository.file("main", path).await?;
                if std::fs::read_to_string(original).map(|original| self.s.expand(&original)).ok().as_ref()
                    != Some(&text)
                {
                    state["files"][path] = json!(text);
                }
            }
        }
        let (version, name) = self.placeholder();
        let text = state
            .to_string()
            .replace(&self.s.expand("${IMAGES}"), "${IMAGES}")
            .replace(&self.s.name, "${NAME}");
        Ok(serde_json::from_str(&text.replace(version, name))?)
    }

    async fn take_over(&mut self, migrated: &Value, left: &Value) -> Result<()> {
        let (s, left) = (self.s.clone(), &left[&self.key]);
        let marks = async || {
            let generation =
                s.lab.cluster.list("apps/v1", "Deployment", &s.name).await?[0]["metadata"]["generation"]
                    .clone();
            anyhow::Ok((generation, s.repository().served(&["rev-parse", "main"]).await?))
        };
        let before = marks().await?;
        let policy = migrated["items"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|policy| policy["metadata"]["name"] == *s.name);
        s.policy(&policy.context("no policy")?["spec"].to_string()).await?;
        let status =
            s.until(&format!("{{reason: Running, images: [{{desired: '{}'}}]}}", self.version)).await?;
        s.scans(self.image(), 2).await?;
        assert_eq!(
            (marks().await?, s.patches().len(), &self.state().await?),
            (before, 0, left),
            "{}",
            s.name
        );
        assert_eq!(
            (&status["history"], &status["warnings"][0]["reason"]),
            (&Value::Null, &json!("ManagedByImageUpdater")),
            "{}",
            s.name
        );

        // The next version goes where the old tool put the last, and nothing else changes.
        self.push("1.2.0").await?;
        s.until(&format!("{{reason: Running, images: [{{live: ['{}']}}]}}", self.version)).await?;
        assert_eq!(&self.state().await?, left, "{}", s.name);
        Ok(())
    }
}
