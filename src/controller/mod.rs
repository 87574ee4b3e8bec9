//! The operator. Every replica keeps the `cache` current and receives webhooks, which it `relay`s. The one
//! that wins the `election` is the `leader`: its `runner` runs each policy's `reconcile`, and it keeps the
//! policies of the `sets`.

mod cache;
mod election;
mod environment;
mod events;
mod leader;
mod outgoing;
mod patch;
mod reconcile;
mod relay;
mod remote;
mod replica;
mod runner;
mod scope;
mod server;
mod set_renders;
mod sets;
mod settings;
mod shard;
#[cfg(test)]
mod simulation;
mod updates;
mod upstreams;
mod watch;
mod workers;

use std::io;
use std::sync::Arc;

use futures::FutureExt;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::registry::Registries;
use crate::runtime::Term;
use crate::webhook;
pub use cache::{argo_resource, image_updater_resource, relatives_among, to_json};
pub use election::Candidacy;
use election::Election;
pub use relay::{LEASE_LABEL, lease_duration};
use replica::Replica;
pub use scope::Scope;
pub use settings::Settings;
pub use shard::Shard;

/// Runs until `shutdown`, and then until the reconciles under way have ended and the Lease is free.
pub async fn run(
    kube: kube::Client,
    registries: Registries,
    settings: Settings,
    probes: TcpListener,
    webhooks: Option<webhook::Server>,
    shutdown: impl Future<Output = ()>,
) -> io::Result<()> {
    let replica = Arc::new(Replica::new(kube, registries, settings).map_err(io::Error::other)?);
    let mut tasks = JoinSet::new();
    let listed = cache::watch_all(&replica.kube, &replica.cache, &replica.settings, &mut tasks);
    tasks.spawn(server::serve(probes, replica.clone()));
    if let Some(candidacy) = &replica.settings.candidacy {
        let leases = candidacy.leases(&replica.kube);
        let replica = replica.clone();
        tasks.spawn(async move { replica.relay.watch(leases).await });
    }
    if let Some(server) = webhooks {
        let replica = replica.clone();
        tasks.spawn(server.serve(move |hints| replica.clone().broadcast_hints(hints)));
    }

    let work = async {
        let shutdown = shutdown.shared();
        // Until all are listed, a policy would see no Application, no parent or no rival.
        tokio::select! {
            () = listed => tracing::info!("watching policies and Applications"),
            () = shutdown.clone() => return,
        }
        match &replica.settings.candidacy {
            Some(candidacy) => lead_when_elected(&replica, candidacy, shutdown).await,
            None => {
                replica.set_ready();
                leader::lead(&replica, Term::default(), shutdown).await;
            }
        }
    };
    tokio::select! {
        () = work => Ok(()),
        Some(ended) = tasks.join_next() => Err(io::Error::other(format!("a watch or a server has ended: {ended:?}"))),
    }
}

/// Leads whenever this replica holds the Lease.
async fn lead_when_elected(
    replica: &Arc<Replica>,
    candidacy: &Candidacy,
    shutdown: impl Future<Output = ()> + Clone,
) {
    let Settings { shard, watch_namespaces, .. } = &replica.settings;
    let scope = Scope { shard: shard.clone(), namespaces: watch_namespaces.clone() };
    let mut election = Election::new(&replica.kube, candidacy, scope, &replica.relay);
    loop {
        let term = tokio::select! {
            biased;
            () = shutdown.clone() => break,
            term = election.win(|| replica.set_ready()) => term,
        };
        tracing::info!(lease = candidacy.lease, "leading");
        tokio::select! {
            biased;
            () = election.keep_renewing(&term) => tracing::warn!(lease = candidacy.lease, "lost the Lease, and stopped writing"),
            () = leader::lead(replica, term.clone(), shutdown.clone()) => {}
        }
    }
    election.resign().await;
}
