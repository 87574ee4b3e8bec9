//! A stand-in for the renderer. A render takes time, and each answer is checked again when the world changes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::api::{Finding, Reason, Rendered, Use, UseRole};
use crate::controller::simulation::kinds::{Kind, moves_only_batch};
use crate::controller::simulation::scenario::{FIRST_TAG, PolicyId, image_index};
use crate::controller::simulation::world::argocd::ArgoCd;
use crate::controller::simulation::world::workload::Workload;
use crate::controller::simulation::world::{Outage, World};
use crate::plan::proof::{ProofError, RenderAnswer, RenderPurpose, RenderQuery, RenderResult};

const FAST: Duration = Duration::from_millis(300);
const SLOW: Duration = Duration::from_secs(40);

pub struct Render {
    pub query: RenderQuery,
    pub answer: Option<RenderAnswer>,
    /// The revision of the chart that the answer is about.
    pub chart_revision: u32,
    /// When the render that is under way ends.
    ends_at: Option<Duration>,
}

#[derive(Default)]
pub struct Renderer(BTreeMap<PolicyId, Vec<Render>>);

impl Render {
    pub fn image(&self) -> usize {
        image_index(self.query.subject.repository.to_string().rsplit('/').next().unwrap())
    }

    fn run(&self, policy: PolicyId, world: &World) -> RenderAnswer {
        if world.is_down(Outage::Renderer) || world.is_down(Outage::Git) {
            return Err(ProofError::Unknown("the source cannot be fetched".into()));
        }
        let argocd = &world.argocd[world.scenario.application_of(policy)];
        match &self.query.topic {
            RenderPurpose::Trial(_) if world.repository.unsound_key == Some(self.image()) => {
                Err(ProofError::Refused(Finding::new(Reason::TouchesOtherImages, "the key moves db too")))
            }
            RenderPurpose::Trial(_) if moves_only_batch(&world.scenario.kinds[self.image()]) => Err(
                ProofError::Refused(Finding::new(Reason::NoEffect, "the key moves only a Job").blocking()),
            ),
            RenderPurpose::Trial(trial) => {
                let uses = uses(argocd, self.image(), &trial.version.to_string());
                Ok(RenderResult::Shown(Rendered { uses, ..Rendered::default() }))
            }
            RenderPurpose::Look { .. } => {
                let uses = uses(argocd, self.image(), &argocd.compared.versions[self.image()]);
                let distinct = |part: fn(&Use) -> &String| -> Vec<String> {
                    uses.iter().map(part).collect::<BTreeSet<_>>().into_iter().cloned().collect()
                };
                let (versions, kinds) = (distinct(|it| &it.version), distinct(|it| &it.kind));
                Ok(RenderResult::Shown(Rendered {
                    chart: None,
                    inputs: versions.concat(),
                    versions,
                    kinds,
                    uses,
                    name: None,
                }))
            }
            RenderPurpose::Search(_) => panic!("a search for a target that the policy gives"),
        }
    }
}

/// The objects that have the image when its key has this version.
fn uses(argocd: &ArgoCd, image: usize, version: &str) -> Vec<Use> {
    let as_use = |workload: &Workload| {
        let (group, kind) = workload.kind.group_kind();
        Use {
            role: match workload.kind {
                Kind::Hook => UseRole::Hook,
                Kind::Job | Kind::CronJob => UseRole::Batch,
                Kind::OnDelete | Kind::Partitioned => UseRole::Manual,
                Kind::Canary | Kind::Custom | Kind::Knative => UseRole::Unchecked,
                _ => UseRole::Rolling,
            },
            group: group.into(),
            kind: kind.into(),
            name: workload.name(),
            version: if workload.kind.is_reached() { version } else { FIRST_TAG }.into(),
            ..Use::default()
        }
    };
    argocd.workloads_of(image).map(as_use).collect()
}

impl Renderer {
    pub fn request(&mut self, policy: PolicyId, queries: Vec<RenderQuery>, world: &mut World) {
        let ends_at = Some(world.elapsed + if world.one_in(5) { SLOW } else { FAST });
        let renders = self.0.entry(policy).or_default();
        renders.retain(|render| queries.contains(&render.query));
        for query in queries {
            if renders.iter().all(|render| render.query != query) {
                renders.push(Render { query, answer: None, chart_revision: 0, ends_at });
            }
        }
    }

    /// Those that the policy has requested last.
    pub fn renders(&self, policy: PolicyId) -> &[Render] {
        self.0.get(&policy).map_or(&[], Vec::as_slice)
    }

    /// The interval is over. What a compared commit has shown cannot change, so that is not checked.
    pub fn poll(&mut self, world: &World) {
        for render in self.0.values_mut().flatten() {
            if !matches!((&render.query.topic, &render.answer), (RenderPurpose::Look { .. }, Some(Ok(_)))) {
                render.ends_at.get_or_insert(world.elapsed);
            }
        }
    }

    /// When the next render ends.
    pub fn next_end(&self) -> Option<Duration> {
        self.0.values().flatten().filter_map(|render| render.ends_at).min()
    }

    /// Ends the renders whose time has come, and returns the policies to wake.
    pub fn step(&mut self, world: &World) -> Vec<PolicyId> {
        let mut woken = Vec::new();
        for (&policy, renders) in &mut self.0 {
            for render in renders {
                if render.ends_at.take_if(|end| *end <= world.elapsed).is_some() {
                    let answer = Some(render.run(policy, world));
                    woken.extend((render.answer != answer).then_some(policy));
                    render.answer = answer;
                    render.chart_revision = world.repository.chart_revision;
                }
            }
        }
        woken
    }
}
