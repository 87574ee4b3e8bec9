//! What the kubelet would do for the chart's Pod: mount its volumes, and pass its arguments and variables.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::{Cluster, Programs};

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Where a path in the container is in the lab.
pub fn mounted(programs: &Programs, pod: &Value, path: &str) -> PathBuf {
    programs.dir().join(format!("pods/{}{path}", pod["metadata"]["name"].as_str().unwrap_or_default()))
}

/// The container's variables. The Pod's address is loopback.
pub fn variables(pod: &Value) -> impl Iterator<Item = (&str, &str)> {
    items(&pod["spec"]["containers"][0]["env"]).iter().filter_map(move |variable| {
        let value = match variable["valueFrom"]["fieldRef"]["fieldPath"].as_str() {
            Some("status.podIP") => "127.0.0.1",
            Some(field) => field.split('.').fold(pod, |node, key| &node[key]).as_str()?,
            None => variable["value"].as_str()?,
        };
        Some((variable["name"].as_str()?, value))
    })
}

/// Writes out the ConfigMaps and Secrets as they are now.
pub async fn mount(programs: &Programs, cluster: &Cluster, pod: &Value) -> Result<()> {
    let namespace = pod["metadata"]["namespace"].as_str().context("the Pod has no namespace")?;
    for mount in items(&pod["spec"]["containers"][0]["volumeMounts"]) {
        let volume = items(&pod["spec"]["volumes"]).iter().find(|volume| volume["name"] == mount["name"]);
        let volume = volume.context("a mount has no volume")?;
        let folder = mounted(programs, pod, mount["mountPath"].as_str().context("a mount has no path")?);
        std::fs::create_dir_all(&folder)?;
        let (kind, name) =
            match (volume["configMap"]["name"].as_str(), volume["secret"]["secretName"].as_str()) {
                (Some(name), _) => ("ConfigMap", name),
                (_, Some(name)) => ("Secret", name),
                _ => continue,
            };
        let object = cluster.api("v1", kind, namespace).get(name).await?;
        for (file, content) in object.data["data"].as_object().into_iter().flatten() {
            let content = content.as_str().unwrap_or_default();
            let content = if kind == "Secret" { BASE64_STANDARD.decode(content)? } else { content.into() };
            // In one step, as the kubelet does it.
            std::fs::write(folder.join(".new"), content)?;
            std::fs::rename(folder.join(".new"), folder.join(file))?;
        }
    }
    Ok(())
}

/// The container's arguments, with the lab's paths, and a loopback address for each named port.
pub fn arguments(programs: &Programs, pod: &Value, addresses: &[(&str, &str)]) -> Result<Vec<String>> {
    let container = &pod["spec"]["containers"][0];
    let mut arguments: Vec<String> = serde_json::from_value(container["args"].clone())?;
    let mounts = || items(&container["volumeMounts"]).iter().filter_map(|mount| mount["mountPath"].as_str());
    for argument in &mut arguments {
        if let Some((flag, path)) = argument.split_once('=')
            && mounts().any(|mount| Path::new(path).starts_with(mount))
        {
            *argument = format!("{flag}={}", mounted(programs, pod, path).display());
        }
    }
    for (name, address) in addresses {
        let port = items(&container["ports"]).iter().find(|port| port["name"] == *name);
        let listen = format!("--{name}-listen=:{}", port.context("a port is missing")?["containerPort"]);
        let listen = arguments.iter_mut().find(|argument| **argument == listen);
        *listen.with_context(|| format!("the chart does not make landfall listen on its port {name}"))? =
            format!("--{name}-listen={address}");
    }
    Ok(arguments)
}
