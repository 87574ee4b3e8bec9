//! `--by image`. Rows are of one service if they have one repository, or if one promotes from the other.

use std::collections::HashMap;

use super::row::Row;
use crate::image::Repository;

/// Names each row's service. Those with trouble come first, and each has its rows in the order of promotion.
pub fn sort(rows: &mut [Row]) {
    rows.sort_by(|one, other| (one.ancestors, one.name()).cmp(&(other.ancestors, other.name())));
    let mut by_row: HashMap<(String, String, String), String> = HashMap::new();
    let mut by_repository: HashMap<String, String> = HashMap::new();
    let mut urgencies: HashMap<String, u8> = HashMap::new();
    for row in &mut *rows {
        let spelling = if row.repository.is_empty() { &row.alias } else { &row.repository };
        let repository = spelling.parse().map_or_else(|_| spelling.clone(), |it: Repository| it.canonical());
        let mut upstreams = row.upstreams.iter().cloned();
        let followed =
            upstreams.find_map(|(namespace, name)| by_row.get(&(namespace, name, row.alias.clone())));
        let service = followed.or(by_repository.get(&repository)).unwrap_or(spelling).clone();
        by_repository.entry(repository).or_insert_with(|| service.clone());
        by_row.insert((row.namespace.clone(), row.policy.clone(), row.alias.clone()), service.clone());
        urgencies
            .entry(service.clone())
            .and_modify(|least| *least = row.urgency().min(*least))
            .or_insert(row.urgency());
        row.service = Some(service);
    }
    rows.sort_by_cached_key(|row| {
        (row.service.as_ref().and_then(|it| urgencies.get(it).copied()), row.service.clone())
    });
}
