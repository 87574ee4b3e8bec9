//! A finished render of one or more sources.

use std::sync::Arc;

use super::manifests::Manifests;
use crate::argocd::recipe::RenderRecipe;
use crate::image::Reference;

pub struct Render {
    /// Each source's index in the Application, and its recipe.
    pub recipes: Vec<(usize, Arc<RenderRecipe>)>,
    /// What each recipe has printed.
    pub outputs: Vec<Arc<str>>,
    pub manifests: Manifests,
}

impl Render {
    /// What its image fields have.
    pub fn images(&self) -> impl Iterator<Item = &Reference> {
        self.manifests.image_uses.iter().filter(|it| it.is_field).filter_map(|it| it.reference.as_ref())
    }

    pub(super) fn guesses_capabilities(&self) -> bool {
        self.recipes.iter().any(|(_, recipe)| recipe.details.guesses_capabilities)
    }

    pub(super) fn recipe(&self, source: usize) -> Option<&RenderRecipe> {
        self.recipes.iter().find(|(index, _)| *index == source).map(|(_, recipe)| &**recipe)
    }
}
