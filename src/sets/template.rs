//! The policy that a set wants for one Application.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::claims::Claims;
use super::discover::{self, Discovered, Pattern, RenderedImages};
use super::member::{Print, Wanted};
use super::variables;
use crate::api::{ImageSpec, ImageUpdatePolicySet, PolicyTemplate, Preflight};
use crate::argocd::Application;
use crate::json::list;

pub(super) struct Template {
    /// `template` and `discover`, if they have variables.
    text: Option<Value>,
    /// With its variables as they are written.
    unfilled: Filled,
}

struct Filled {
    wanted: Wanted,
    print: Print,
    patterns: Vec<Pattern>,
}

/// What a set has for an Application, before it yields anything to other policies.
pub(super) struct Draft<'a> {
    pub wanted: Cow<'a, Wanted>,
    /// `None` once `wanted` has been changed.
    print: Option<Print>,
}

impl Template {
    /// The error says what is wrong with the set.
    pub fn parse(set: &ImageUpdatePolicySet) -> Result<Self, String> {
        let text = json!({ "template": set.spec.template, "discover": set.spec.discover });
        let has_variables = variables::check(&text)?;
        Ok(Self { unfilled: Filled::parse(&text)?, text: has_variables.then_some(text) })
    }

    pub fn discovers(&self) -> bool {
        !self.unfilled.patterns.is_empty()
    }

    pub fn needs_render(&self) -> bool {
        self.discovers() && self.unfilled.wanted.spec.preflight != Preflight::Disabled
    }

    /// The error says why the Application cannot have one.
    pub fn draft(
        &self,
        app: &Application,
        rendered: RenderedImages<'_>,
        known: &Discovered,
    ) -> Result<Draft<'_>, String> {
        let own = self.text.clone().map(|text| Filled::parse(&variables::fill(text, app)?)).transpose()?;
        let filled = own.as_ref().unwrap_or(&self.unfilled);
        let found = match self.discovers() {
            true => discover::entries(&filled.patterns, app, rendered, known, &filled.wanted.spec.images),
            false => Vec::new(),
        };
        let print = Some(filled.print);
        let wanted = own.map_or(Cow::Borrowed(&self.unfilled.wanted), |own| Cow::Owned(own.wanted));
        let mut draft = Draft { wanted, print };
        for image in found {
            let wanted = draft.edit();
            wanted.discovered.insert(image.alias.clone(), image.repository.clone());
            wanted.spec.images.push(image);
        }
        Ok(draft)
    }
}

impl Filled {
    fn parse(text: &Value) -> Result<Self, String> {
        let unreadable =
            |error| format!("template.spec cannot be read: {error}; is the CRD newer than landfall?");
        let template: PolicyTemplate =
            serde_json::from_value(text.get("template").cloned().unwrap_or_default()).map_err(unreadable)?;
        let wanted = Wanted::of(&template).map_err(unreadable)?;
        let patterns = list(text, "/discover").iter().map(Pattern::parse).collect::<Result<_, _>>()?;
        Ok(Self { print: wanted.print(), wanted, patterns })
    }
}

impl Draft<'_> {
    fn edit(&mut self) -> &mut Wanted {
        self.print = None;
        self.wanted.to_mut()
    }

    pub fn print(&self) -> Print {
        self.print.unwrap_or_else(|| self.wanted.print())
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.spec.images.is_empty() && self.wanted.spec.charts.is_empty()
    }

    /// Takes out the images that another policy has. A set that discovers nothing names a whole policy, and yields all
    /// of it to one that may have any of its images: that is how a single Application gets other settings.
    pub fn yield_to(&mut self, other: &Claims, discovers: bool) {
        let spec = &self.wanted.spec;
        let has_chart = spec.charts.iter().any(|chart| other.has(&chart.as_image()));
        let is_whole = !discovers && (has_chart || spec.images.iter().any(|image| other.may_have(image)));
        if discovers || is_whole {
            self.keep(|_, image| !is_whole && !other.has(image));
        }
        if has_chart || is_whole {
            self.edit().spec.charts.clear();
        }
    }

    /// Keeps the images that pass, each with its index.
    pub fn keep(&mut self, test: impl Fn(usize, &ImageSpec) -> bool) {
        let Wanted { spec, discovered, .. } = self.edit();
        let all = std::mem::take(&mut spec.images).into_iter().enumerate();
        spec.images = all.filter(|(index, image)| test(*index, image)).map(|(_, image)| image).collect();
        discovered.retain(|alias, _| spec.images.iter().any(|image| image.alias == *alias));
    }
}
