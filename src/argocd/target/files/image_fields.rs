//! The image fields of a YAML file that name one repository.

use super::tree::YamlFile;
use crate::image::fields::{ImageField, Text, visit_texts};
use crate::image::{Repository, Version};

pub(super) struct FieldInFile {
    pub document: usize,
    pub field: ImageField,
    /// The repository, as the file spells it.
    pub name: String,
    pub version: Option<Version>,
}

pub(super) fn fields(file: &YamlFile, repository: &Repository) -> Vec<FieldInFile> {
    let read = |document: usize, Text { value, field }: Text<'_>| {
        let (field, (name, version)) = (field?, Version::split_off(&value));
        name.parse::<Repository>().ok().filter(|named| named == repository)?;
        let version = version.map(str::parse).transpose().ok()?;
        Some(FieldInFile { document, field, name: name.into(), version })
    };
    let mut found = Vec::new();
    for (index, document) in file.file.documents().iter().enumerate() {
        visit_texts(document, &mut |text| found.extend(read(index, text)));
    }
    found
}
