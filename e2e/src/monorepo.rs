//! A repository with many files and a long history, made by `git fast-import`.

use std::fmt::Write;

use anyhow::Result;

use crate::{Programs, Repository};

/// Every so many commits, one is a merge.
const MERGE_EVERY: usize = 10;

impl Repository<'_> {
    /// Adds `files` files of 1 kB to `main`, and then `commits` commits that each rewrite one. None compresses well.
    pub async fn fill(&self, files: usize, commits: usize) -> Result<()> {
        let (mut script, mut random) = (String::new(), fastrand::Rng::with_seed(1));
        for number in 1..=commits + 1 {
            let is_side = number % MERGE_EVERY == MERGE_EVERY - 1;
            let branch = if is_side { "side" } else { "main" };
            let time = 1_700_000_000 + number;
            writeln!(script, "commit refs/heads/{branch}\nmark :{number}")?;
            writeln!(script, "committer lab <lab@example.com> {time} +0000\ndata 6\nFiller")?;
            match number % MERGE_EVERY {
                _ if number == 1 => writeln!(script, "from refs/heads/main^0")?,
                _ if is_side => writeln!(script, "from :{}", number - 5)?,
                0 => writeln!(script, "merge :{}", number - 1)?,
                _ => {}
            }
            let changed = if number == 1 { 0..files } else { number % files..number % files + 1 };
            for file in changed {
                let text: String = std::iter::repeat_with(|| random.alphanumeric()).take(1000).collect();
                writeln!(script, "M 644 inline teams/{}/{file}.txt\ndata 1000\n{text}", file % 100)?;
            }
        }
        let programs = self.programs();
        let script = programs.write(&format!("{}.import", self.name()), script)?;
        let command = format!("git -C work/{} fast-import --quiet --force < '{script}'", self.name());
        Programs::run(programs.command("sh").args(["-c", &command])).await?;
        self.push("main").await
    }

    /// Merges a branch of one commit, which has forked so many commits back.
    pub async fn merge_old_branch(&self, age: usize) -> Result<()> {
        let (fork, file) = (format!("main~{age}"), format!("merged-{}", self.tip().await?));
        let commands: [&[&str]; 5] = [
            &["checkout", "--quiet", "--detach", &fork],
            &["add", &file],
            &["commit", "--quiet", "--message=Late"],
            &["checkout", "--quiet", "main"],
            &["merge", "--quiet", "--no-ff", "--message=Merge", "HEAD@{1}"],
        ];
        self.change(&[(file.clone(), "Late".into())], &commands).await
    }
}
