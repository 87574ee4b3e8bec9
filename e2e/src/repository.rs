//! A repository on Gitea, as a person with the real `git` works with it.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{Gitea, PASSWORD, Programs, USER};

pub struct Repository<'a> {
    gitea: &'a Gitea,
    name: String,
}

/// A commit that adds or changes files, as it can be made again in another repository.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub branch: String,
    pub author: String,
    pub email: String,
    pub message: String,
    pub files: BTreeMap<String, String>,
}

impl Gitea {
    /// A public repository. It is made by the first push.
    pub fn repository(&self, name: &str) -> Repository<'_> {
        Repository { gitea: self, name: name.into() }
    }
}

impl Repository<'_> {
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn programs(&self) -> &Programs {
        &self.gitea.programs
    }

    /// Runs `git` in the working copy.
    pub async fn git(&self, arguments: &[&str]) -> Result<String> {
        let folder = format!("work/{}", self.name);
        std::fs::create_dir_all(self.gitea.programs.dir().join(&folder))?;
        let mut git = self.gitea.programs.command("git");
        git.args(["-C", &folder, "-c", "user.name=lab", "-c", "user.email=lab@example.com"]);
        Programs::run(git.args(arguments)).await
    }

    /// Runs `git` on the server's own copy, to read it.
    pub async fn served(&self, arguments: &[&str]) -> Result<String> {
        let mut git = self.gitea.programs.command("git");
        Programs::run(git.arg("--git-dir").arg(self.gitea.home().join(self.folder())).args(arguments)).await
    }

    /// Commits files on top of `main`.
    pub async fn commit(&self, files: &[(String, String)]) -> Result<()> {
        self.change(files, &[&["add", "--all"], &["commit", "--quiet", "--message=Update"]]).await
    }

    /// Makes the first commit of a copy of a folder, with the files that git would ignore.
    pub async fn import(&self, folder: &std::path::Path) -> Result<()> {
        let programs = &self.gitea.programs;
        let work = programs.dir().join("work").join(&self.name);
        std::fs::create_dir_all(&work)?;
        Programs::run(programs.command("cp").arg("-R").arg(folder.join(".")).arg(work)).await?;
        self.change(&[], &[&["add", "--all", "--force"], &["commit", "--quiet", "--message=Import"]]).await
    }

    /// Makes `branch` the newest `main` with one more commit.
    pub async fn branch_off(&self, branch: &str, files: &[(String, String)]) -> Result<()> {
        let (remote, refspec) = (self.remote(), format!("+HEAD:refs/heads/{branch}"));
        let commit = ["commit", "--quiet", "--all", "--message=Update"];
        self.change(files, &[&commit, &["push", "--quiet", &remote, &refspec], &["reset", "--hard", "HEAD~"]])
            .await
    }

    /// Commits files on top of another branch than `main`.
    pub async fn commit_on(&self, branch: &str, files: &[(String, String)]) -> Result<()> {
        self.check_out(&[]).await?;
        self.git(&["checkout", "--quiet", "--detach", &format!("origin/{branch}")]).await?;
        for (path, content) in files {
            self.gitea.programs.write(&format!("work/{}/{path}", self.name), content)?;
        }
        self.git(&["add", "--all"]).await?;
        self.git(&["commit", "--quiet", "--message=Update"]).await?;
        self.push(&format!("HEAD:refs/heads/{branch}")).await?;
        self.git(&["checkout", "--quiet", "main"]).await.map(drop)
    }

    /// Merges one branch into another with a merge commit, as a forge does by default.
    pub async fn merge(&self, from: &str, into: &str) -> Result<()> {
        self.check_out(&[]).await?;
        self.git(&["checkout", "--quiet", "--detach", &format!("origin/{into}")]).await?;
        self.git(&["merge", "--quiet", "--no-ff", "--message=Merge", &format!("origin/{from}")]).await?;
        self.push(&format!("HEAD:refs/heads/{into}")).await?;
        self.git(&["checkout", "--quiet", "main"]).await.map(drop)
    }

    /// Takes the newest `main`, writes the files, runs the `git` commands, and pushes.
    pub async fn change(&self, files: &[(String, String)], commands: &[&[&str]]) -> Result<()> {
        self.check_out(files).await?;
        for command in commands {
            self.git(command).await?;
        }
        self.push("main").await
    }

    /// Makes the working copy the newest `main`, with these files written.
    async fn check_out(&self, files: &[(String, String)]) -> Result<()> {
        let remote = self.remote();
        self.git(&["init", "--quiet", "--initial-branch=main"]).await?;
        if self.gitea.home().join(self.folder()).exists() {
            self.git(&["fetch", "--quiet", "--prune", &remote, "+refs/heads/*:refs/remotes/origin/*"])
                .await?;
            self.git(&["reset", "--quiet", "--hard", "origin/main"]).await?;
        }
        for (path, content) in files {
            self.gitea.programs.write(&format!("work/{}/{path}", self.name), content)?;
        }
        Ok(())
    }

    pub(crate) async fn push(&self, refspec: &str) -> Result<()> {
        let _turn = self.gitea.writing.lock().await;
        self.git(&["push", "--quiet", "--tags", &self.remote(), refspec]).await.map(drop)
    }

    pub async fn file(&self, branch: &str, path: &str) -> Result<String> {
        self.served(&["show", &format!("{branch}:{path}")]).await
    }

    /// The id of the newest commit of `main`.
    pub async fn tip(&self) -> Result<String> {
        Ok(self.served(&["rev-parse", "main"]).await?.trim().into())
    }

    /// The commits of all branches but the very first, each with its id. Parents come before their children.
    pub async fn commits(&self) -> Result<Vec<(String, Commit)>> {
        let listing =
            ["log", "--reverse", "--topo-order", "--min-parents=1", "--format=%H %S", "main", "--branches"];
        let mut commits = Vec::new();
        for (id, branch) in self.served(&listing).await?.lines().filter_map(|line| line.split_once(' ')) {
            let show = async |format: &str| {
                self.served(&["show", "--no-patch", &format!("--format=format:{format}"), id]).await
            };
            let mut files = BTreeMap::new();
            for path in self.served(&["show", "--name-only", "--format=", id]).await?.lines() {
                files.insert(path.to_owned(), self.file(id, path).await?);
            }
            let commit = Commit {
                branch: branch.into(),
                author: show("%an").await?,
                email: show("%ae").await?,
                message: show("%B").await?,
                files,
            };
            commits.push((id.into(), commit));
        }
        Ok(commits)
    }

    /// Makes the commit on top of `main`, pushes it to its branch, and returns its id.
    pub async fn replay(&self, commit: &Commit) -> Result<String> {
        let files: Vec<_> = commit.files.clone().into_iter().collect();
        let author = format!("user.name={}", commit.author);
        let email = format!("user.email={}", commit.email);
        let make = ["-c", &author, "-c", &email, "commit", "--quiet", "--message", &commit.message];
        let refspec = format!("HEAD:refs/heads/{}", commit.branch);
        self.check_out(&files).await?;
        self.git(&["add", "--all"]).await?;
        self.git(&make).await?;
        self.push(&refspec).await?;
        Ok(self.git(&["rev-parse", "HEAD"]).await?.trim().into())
    }

    /// The subjects of the branch's commits that landfall has made, oldest first.
    pub async fn updates(&self, branch: &str) -> Result<Vec<String>> {
        let log = self.served(&["log", "--reverse", "--author=landfall", "--format=%s", branch]).await?;
        Ok(log.lines().map(Into::into).collect())
    }

    /// Gives the server one more `pre-receive` hook, in place of the one before.
    pub fn hook(&self, script: &str) -> Result<()> {
        let path = self.gitea.home().join(self.folder()).join("hooks/pre-receive.d/lab");
        self.gitea.programs.script(&path.display().to_string(), script)
    }

    /// Where the server has its own copy.
    pub(crate) fn served_folder(&self) -> std::path::PathBuf {
        self.gitea.home().join(self.folder())
    }

    fn remote(&self) -> String {
        self.gitea.git_url(&self.name).replacen("://", &format!("://{USER}:{PASSWORD}@"), 1)
    }

    fn folder(&self) -> String {
        format!("data/gitea-repositories/shop/{}.git", self.name)
    }
}
