//! The report of a migration: what was broken, what is not carried over, what differs, and which commands to
//! run.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NoteKind {
    /// It did not work under the old tool.
    Broken,
    /// It is not carried over.
    Dropped,
    /// It is carried over, and works another way.
    Differs,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub verdict: NoteKind,
    pub text: String,
}

#[derive(Debug)]
pub struct Section {
    /// Such as `Application argocd/shop`.
    pub subject: String,
    /// Such as `policy shop`.
    pub outcome: Option<String>,
    pub notes: Vec<Note>,
}

/// A command for a POSIX shell, to be run before the policies are applied.
#[derive(Clone, Debug)]
pub struct Command {
    pub purpose: String,
    pub line: String,
}

#[derive(Debug)]
pub struct Report {
    pub sections: Vec<Section>,
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug, Default)]
pub struct Notes(Vec<Note>);

impl Notes {
    pub fn broken(&mut self, text: impl Into<String>) {
        self.add(NoteKind::Broken, text.into());
    }

    pub fn dropped(&mut self, text: impl Into<String>) {
        self.add(NoteKind::Dropped, text.into());
    }

    pub fn differs(&mut self, text: impl Into<String>) {
        self.add(NoteKind::Differs, text.into());
    }

    fn add(&mut self, verdict: NoteKind, text: String) {
        let note = Note { verdict, text };
        if !self.0.contains(&note) {
            self.0.push(note);
        }
    }

    pub fn extend(&mut self, more: Notes) {
        more.0.into_iter().for_each(|note| self.add(note.verdict, note.text));
    }

    /// These notes, each prefixed with what it is about, such as an alias.
    pub fn about(self, subject: &str) -> Self {
        Self(
            self.0
                .into_iter()
                .map(|note| Note { text: format!("{subject}: {}", note.text), ..note })
                .collect(),
        )
    }

    pub fn reworded(self, reword: impl Fn(&str) -> String) -> Self {
        Self(self.0.into_iter().map(|note| Note { text: reword(&note.text), ..note }).collect())
    }

    pub fn without(mut self, said: &Notes) -> Self {
        self.0.retain(|note| !said.0.contains(note));
        self
    }

    /// These notes as a section of the report. `None` if there is no note and no outcome.
    pub fn section(self, subject: impl Into<String>, outcome: Option<String>) -> Option<Section> {
        (outcome.is_some() || !self.0.is_empty()).then(|| Section { outcome, ..self.into_section(subject) })
    }

    pub fn into_section(mut self, subject: impl Into<String>) -> Section {
        self.0.sort_by_key(|note| note.verdict);
        Section { subject: subject.into(), outcome: None, notes: self.0 }
    }
}
