//! Where a value that an alias or a merge key stands for is written.

use serde_json::Value;

use super::node::{Node, NodeInParent, NodeKind};

fn children(node: &Node) -> Vec<NodeInParent<'_>> {
    match &node.kind {
        NodeKind::List { items, flow } => {
            items.iter().map(|node| NodeInParent { node, key: None, in_flow: *flow }).collect()
        }
        NodeKind::Map { entries, flow } => {
            entries.iter().map(|(key, node)| NodeInParent { node, key: Some(key), in_flow: *flow }).collect()
        }
        NodeKind::Scalar(..) | NodeKind::Alias(..) => Vec::new(),
    }
}

/// The node below `root` that has this anchor.
pub fn anchored(root: &Node, anchor: usize) -> Option<NodeInParent<'_>> {
    children(root).into_iter().find_map(|child| {
        if child.node.anchor == anchor { Some(child) } else { anchored(child.node, anchor) }
    })
}

/// The node that gives `holder` its value for `name`, through any number of aliases and merge keys.
pub fn inherited<'a>(root: &'a Node, holder: &'a Node, name: &str) -> Option<NodeInParent<'a>> {
    let all = children(holder);
    let is_named = |child: &&NodeInParent<'_>, name: &str| child.key.is_some_and(|key| key.name() == name);
    match &holder.kind {
        NodeKind::Alias(value, _) if value.is_object() && value.get(name).is_none() => None,
        NodeKind::Alias(_, anchor) => inherited(root, anchored(root, *anchor)?.node, name),
        NodeKind::List { .. } => all.iter().find_map(|merged| inherited(root, merged.node, name)),
        NodeKind::Map { .. } => all.iter().rfind(|child| is_named(child, name)).copied().or_else(|| {
            let mut merged = all.iter().filter(|child| is_named(child, "<<"));
            merged.find_map(|merged| inherited(root, merged.node, name))
        }),
        NodeKind::Scalar(..) => None,
    }
}

/// Whether some alias stands for `target`, or for something that holds it.
pub fn is_shared(root: &Node, target: &Node) -> bool {
    fn anchors_above(node: &Node, target: &Node) -> Option<Vec<usize>> {
        let below = || children(node).into_iter().find_map(|child| anchors_above(child.node, target));
        let mut found = if std::ptr::eq(node, target) { Vec::new() } else { below()? };
        found.push(node.anchor);
        Some(found)
    }
    fn has_alias(node: &Node, of: &[usize]) -> bool {
        matches!(&node.kind, NodeKind::Alias(_, anchor) if of.contains(anchor))
            || children(node).into_iter().any(|child| has_alias(child.node, of))
    }
    has_alias(root, &anchors_above(root, target).unwrap_or_default())
}

/// `now`, with the changes that lead from `before` to `wanted`. What an anchor has changed besides stays changed.
pub fn rebased(before: &Value, wanted: &Value, now: &Value) -> Value {
    let inner = |before: Option<&Value>, wanted: &Value, now: Option<&Value>| match before.zip(now) {
        Some((before, now)) => rebased(before, wanted, now),
        None => wanted.clone(),
    };
    match (wanted, now) {
        _ if before == wanted => now.clone(),
        (Value::Object(fields), Value::Object(present)) => {
            let added =
                present.iter().filter(|(key, _)| before.get(key).is_none() && !fields.contains_key(*key));
            let own = fields.iter().map(|(key, value)| (key, inner(before.get(key), value, now.get(key))));
            own.chain(added.map(|(key, value)| (key, value.clone())))
                .map(|(key, value)| (key.clone(), value))
                .collect()
        }
        (Value::Array(items), Value::Array(_)) => {
            items.iter().enumerate().map(|(at, item)| inner(before.get(at), item, now.get(at))).collect()
        }
        _ => wanted.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::yaml::File;

    #[test]
    fn case_86_a_shared_value_is_changed_where_it_is_written() {
        for before in [
            "image:\n  tag: &t OLD\nother: *t\n",
            "image: &i\n  tag: OLD\nother:\n  <<: *i\n",
            "same: {tag: 1.0.0}\nd: &d {tag: OLD}\nimage: *d\n",
            "d: &d {image: {tag: OLD, pull: Always}}\n<<: *d\n",
            "a: &a {b: c}\ni: &i {tag: OLD}\nd: &d {<<: {image: *i}}\ne: &e {image: {tag: 1.0.0}}\n<<: [*a, *d, *e]\n",
        ] {
            for line_break in ["\n", "\r\n"] {
                let with = |tag: &str| before.replace("OLD", tag).replace('\n', line_break).into_bytes();
                let file = File::parse(&with("1.0.0")).unwrap();
                let mut wanted = file.documents()[0].clone();
                wanted["image"]["tag"] = json!("1.1.0");
                let edited = file.with_document_through_anchors(0, &wanted).map(|file| file.bytes());
                assert_eq!(edited, Ok(with("1.1.0")), "{before}");
            }
        }
    }

    #[test]
    fn two_places_of_one_anchor_cannot_differ() {
        let file = File::parse(b"a: &i {tag: old}\nb: *i\n").unwrap();
        let wanted = json!({ "a": { "tag": "one" }, "b": { "tag": "other" } });
        assert!(file.with_document_through_anchors(0, &wanted).is_err());
    }
}
