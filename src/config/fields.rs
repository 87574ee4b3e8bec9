//! Deserializers that check a field while it is read, so that an error has its line number. No error quotes a
//! URL, which may hold a password.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::image::registry_url::{web_url, web_url_without_login};

/// Reads null as the default. In YAML, a key whose entries are all commented out is null.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// For a key that turns something on just by being there, with or without a value, such as `ecr:`.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    or_default(deserializer).map(Some)
}

fn checked<'de, D: Deserializer<'de>, T, E: Display>(
    deserializer: D,
    check: impl FnOnce(&str) -> Result<T, E>,
) -> Result<T, D::Error> {
    check(&String::deserialize(deserializer)?).map_err(D::Error::custom)
}

pub fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(deserializer: D) -> Result<T, D::Error> {
    checked(deserializer, str::parse)
}

pub fn parsed_option<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    parsed(deserializer).map(Some)
}

pub fn parsed_list<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(transparent, bound = "")]
    struct Item<T: FromStr<Err: Display>>(#[serde(deserialize_with = "parsed")] T);

    let items: Vec<Item<T>> = or_default(deserializer)?;
    Ok(items.into_iter().map(|Item(item)| item).collect())
}

pub fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    checked(deserializer, |text| {
        let url = web_url_without_login(text);
        url.map(Some).ok_or("a URL must be http:// or https://, a host and an optional path, with no login")
    })
}

pub fn proxy<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    checked(deserializer, |text| {
        web_url(text).map(Some).ok_or("proxy must be a URL such as http://proxy.example.com:3128")
    })
}

pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    checked(deserializer, |text| match text.parse::<kube::core::Duration>() {
        Ok(parsed) if !parsed.is_negative() && parsed > Duration::ZERO => Ok(parsed.into()),
        _ => Err(format!("{text:?} is not a duration such as 30s")),
    })
}

pub fn optional_duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    duration(deserializer).map(Some)
}
