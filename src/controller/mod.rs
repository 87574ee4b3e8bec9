//! The operator. Every replica keeps the `cache` current and receives webhooks, which it `relay`s. The one
//! that wins the `election` is the `leader`: its `runner` runs each policy's `reconcile`, and it keeps the
//! policies of the `sets`.

mod admission;
mod cache;
mod deferral;
mod election;
mod environment;
mod events;
mod leader;
mod outgoing;
mod patch;
mod reconcile;
mod refusal;
mod relay;
mod remote;
mod replica;
mod requeue;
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
use tokio::runtime::Handle;
use tokio::task::{JoinError, JoinHandle, JoinSet};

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

/// Where the two kinds of work run. The Lease and the probes have the caller's thread and a client of their own, so
/// that they never wait for a plan.
pub struct Threads {
    pub control_client: kube::Client,
    pub work: Handle,
    pub work_client: kube::Client,
}

/// Runs until `shutdown`, and then until the reconciles under way have ended and the Lease is free.
pub async fn run(
    Threads { control_client, work, work_client }: Threads,
    registries: Registries,
    settings: Settings,
    probes: TcpListener,
    webhooks: Option<webhook::Server>,
    shutdown: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    let replica = Arc::new(Replica::new(work_client, registries, settings).map_err(io::Error::other)?);
    let mut tasks = JoinSet::new();
    tasks.spawn(server::serve(probes, replica.clone()));
    if let Some(candidacy) = &replica.settings.candidacy {
        let leases = candidacy.leases(&control_client);
        let replica = replica.clone();
        tasks.spawn(async move { replica.relay.watch(leases).await });
    }
    let listed = {
        let _on_work_threads = work.enter();
        if let Some(server) = webhooks {
            let replica = replica.clone();
            tasks.spawn(server.serve(move |hints| replica.clone().broadcast_hints(hints)));
        }
        cache::watch_all(&replica.kube, &replica.cache, &replica.settings, &mut tasks)
    };

    let shutdown = shutdown.shared();
    let lead = |term: Term| {
        let (replica, shutdown) = (replica.clone(), shutdown.clone());
        work.spawn(async move { leader::lead(&replica, term, shutdown).await })
    };
    let control = async {
        // Until all are listed, a policy would see no Application, no parent or no rival.
        tokio::select! {
            () = listed => tracing::info!("watching policies and Applications"),
            () = shutdown.clone() => return Ok(()),
        }
        match &replica.settings.candidacy {
            Some(candidacy) => {
                lead_when_elected(&replica, &control_client, candidacy, lead, shutdown.clone()).await
            }
            None => {
                replica.set_ready();
                lead(Term::default()).await
            }
        }
    };
    tokio::select! {
        ended = control => ended.map_err(io::Error::other),
        Some(ended) = tasks.join_next() => Err(io::Error::other(format!("a watch or a server has ended: {ended:?}"))),
    }
}

/// Leads whenever this replica holds the Lease. The error is a panic of the leader's.
async fn lead_when_elected(
    replica: &Arc<Replica>,
    kube: &kube::Client,
    candidacy: &Candidacy,
    lead: impl Fn(Term) -> JoinHandle<()>,
    shutdown: impl Future<Output = ()> + Clone,
) -> Result<(), JoinError> {
    let Settings { shard, watch_namespaces, .. } = &replica.settings;
    let scope = Scope { shard: shard.clone(), namespaces: watch_namespaces.clone() };
    let mut election = Election::new(kube, candidacy, scope, &replica.relay);
    loop {
        let term = tokio::select! {
            biased;
            () = shutdown.clone() => break,
            term = election.win(|| replica.set_ready()) => term,
        };
        tracing::info!(lease = candidacy.lease, "leading");
        let mut leader = lead(term.clone());
        tokio::select! {
            biased;
            () = election.keep_renewing(&term) => {
                tracing::warn!(lease = candidacy.lease, "lost the Lease, and stopped writing");
                leader.abort();
                // Its end takes the workers from the replica, which must not hit the next term's.
                leader.await.ok();
            }
            ended = &mut leader => ended?,
        }
    }
    election.resign().await;
    Ok(())
}
