//! Divides one Application's images among the policies that people have written, and then the sets in their order.

use std::collections::{BTreeMap, HashMap};

use kube::ResourceExt;

use super::claims::Claims;
use super::discover::{Discovered, RenderedImages};
use super::facts::Facts;
use super::member::Member;
use super::set::{Outcome, Set};
use super::template::{Draft, Template};
use crate::api::{ImageUpdatePolicy, Reason};
use crate::argocd::Application;

type Named<'a> = (&'a str, &'a Member);

/// A set that selects the Application, and its outcome so far.
pub(super) struct Bidder<'s, 'a> {
    pub set: &'a Set<'a>,
    pub template: &'a Template,
    pub outcome: &'s mut Outcome,
}

/// The policies of a namespace.
pub(super) struct Policies<'a> {
    /// Those that are no working set's, by the name of their Application.
    by_hand: HashMap<&'a str, Vec<Named<'a>>>,
    /// The others, in the same way.
    of_sets: HashMap<&'a str, Vec<Named<'a>>>,
    /// Those of working sets that no set has kept so far.
    pub unwanted: BTreeMap<&'a str, &'a Member>,
}

enum Bid<'a> {
    Policy(Box<Draft<'a>>),
    /// The Application lacks a value for the template. A policy that it has stays as it is.
    Invalid,
    /// For Argo CD's first comparison, or for a render.
    Waits(Reason),
    Nothing,
}

/// Who has some of the Application's images already.
struct Holder {
    claims: Claims,
    /// Why a set yields to it.
    message: String,
}

impl<'a> Policies<'a> {
    /// A policy whose set is gone, invalid or unknown is left as if a person had written it.
    pub fn new(facts: &Facts<'a>, sets: &[Set<'_>]) -> Self {
        let mut all = Self { by_hand: HashMap::new(), of_sets: HashMap::new(), unwanted: BTreeMap::new() };
        for (&name, &policy) in facts.policies {
            let is_ours = sets.iter().any(|set| set.parsed.is_ok() && set.owns(policy));
            let index = if is_ours && !policy.is_declared() { &mut all.of_sets } else { &mut all.by_hand };
            index.entry(policy.application()).or_default().push((name, policy));
            all.unwanted.extend(is_ours.then_some((name, policy)));
        }
        all
    }

    /// A set's policy whose `applicationRef` someone has edited is still that of the Application it is named after.
    fn own(&self, set: &Set<'_>, app: &Application) -> Option<Named<'a>> {
        let named = self.unwanted.get_key_value(app.name.as_str()).map(|(name, policy)| (*name, *policy));
        let naming = self.of_sets.get(app.name.as_str()).into_iter().flatten().copied();
        let is_own = |(name, policy): &Named| {
            set.owns(policy) && !policy.is_declared() && self.unwanted.contains_key(name)
        };
        named.into_iter().chain(naming.filter(|(name, _)| *name == second_name(set, app))).find(is_own)
    }

    /// `bidders` are in the order in which they choose.
    pub fn divide(
        &mut self,
        facts: &Facts<'a>,
        app: &Application,
        rendered: RenderedImages<'_>,
        bidders: Vec<Bidder<'_, '_>>,
    ) {
        let by_hand = self.by_hand.get(app.name.as_str()).into_iter().flatten();
        let mut holders: Vec<Holder> = by_hand
            .map(|(name, policy)| Holder { claims: policy.claims.clone(), message: not_its_own(name) })
            .collect();
        let mut drafts = Vec::new();
        let mut waits_for = None;
        for mut bidder in bidders {
            let own = self.own(bidder.set, app);
            let set = bidder.set.resource.name_any();
            let claims = match bidder.bid(app, rendered, own, &holders, waits_for) {
                Bid::Nothing => continue,
                Bid::Waits(reason) => {
                    waits_for = Some(reason);
                    continue;
                }
                // A weaker set must not step in, without this one's promotion or approval.
                Bid::Invalid => own.map(|(_, policy)| policy.claims.clone()).unwrap_or_default(),
                Bid::Policy(draft) => {
                    let claims = Claims::of(&draft.wanted.spec);
                    drafts.push((bidder, own, *draft));
                    claims
                }
            };
            let message = format!("set {set} selects it too, and has a higher priority or is older");
            holders.push(Holder { claims, message });
            own.and_then(|(name, _)| self.unwanted.remove(name));
        }

        // Only now is it known which policies stay with their sets, and which another set may take over.
        let mut is_name_given = false;
        for (Bidder { set, template, outcome }, own, draft) in drafts {
            let second = second_name(set, app);
            let namesake = facts.policies.get(app.name.as_str()).copied();
            let is_spare =
                |policy: &Member| !policy.is_declared() && self.unwanted.contains_key(app.name.as_str());
            let place = match (own, namesake) {
                (Some((name, policy)), _) => (name, Some(policy)),
                _ if !is_name_given && namesake.is_none_or(is_spare) => {
                    is_name_given = true;
                    self.unwanted.remove(app.name.as_str());
                    (app.name.as_str(), namesake)
                }
                (_, Some(other)) if other.application() != app.name && !template.discovers() => {
                    outcome.tally.skip(&app.name, Reason::PolicyConflict, || not_its_own(&app.name));
                    continue;
                }
                _ if facts.policies.contains_key(second.as_str()) => {
                    outcome.tally.skip(&app.name, Reason::PolicyConflict, || not_its_own(&second));
                    continue;
                }
                _ => (second.as_str(), None),
            };
            set.keep(facts, outcome, app, place, draft);
        }
    }
}

impl<'a> Bidder<'_, 'a> {
    /// While a stronger set waits, this one makes no new policy.
    fn bid(
        &mut self,
        app: &Application,
        rendered: RenderedImages<'_>,
        own: Option<Named<'_>>,
        holders: &[Holder],
        stronger_waits_for: Option<Reason>,
    ) -> Bid<'a> {
        let (name, template) = (&app.name, self.template);
        let rendered = if template.needs_render() { rendered } else { RenderedImages::Unknown };
        self.outcome.to_render.extend((template.needs_render() && app.is_observed()).then(|| name.clone()));
        let tally = &mut self.outcome.tally;
        tally.matched += 1;
        let none = Discovered::new();
        let known = own.and_then(|(_, policy)| policy.discovered()).unwrap_or(&none);
        let mut draft = match template.draft(app, rendered, known) {
            Ok(draft) => draft,
            Err(why) => {
                own.inspect(|(name, policy)| tally.count(name, policy.standing));
                tally.skip(name, Reason::InvalidSpec, || why);
                return Bid::Invalid;
            }
        };
        let yielded_to = holders.iter().find(|holder| {
            let had_any = !draft.is_empty();
            draft.yield_to(&holder.claims, template.discovers());
            had_any && draft.is_empty()
        });
        let waits_for = match rendered {
            _ if own.is_some() || (yielded_to.is_some() && !template.discovers()) => None,
            _ if !app.is_observed() => Some(Reason::ApplicationNotObserved),
            RenderedImages::Awaited => Some(Reason::Proving),
            RenderedImages::Known(_) | RenderedImages::Unknown => stronger_waits_for,
        };
        match (waits_for, yielded_to) {
            (Some(reason), _) => {
                tally.count_outdated(name, reason);
                return Bid::Waits(reason);
            }
            (None, Some(holder)) => tally.skip(name, Reason::PolicyConflict, || holder.message.clone()),
            // It has none of the images that the set is for.
            (None, None) if draft.is_empty() => tally.matched -= 1,
            (None, None) => {
                let most = ImageUpdatePolicy::MOST_IMAGES;
                if draft.wanted.spec.images.len() > most {
                    draft.keep(|index, _| index < most);
                    tally.skip(name, Reason::LimitExceeded, || {
                        format!(
                            "its policy has only the first {most} images; divide discover between two sets"
                        )
                    });
                }
                return Bid::Policy(draft.into());
            }
        }
        Bid::Nothing
    }
}

/// For where another policy has the Application's name.
fn second_name(set: &Set<'_>, app: &Application) -> String {
    format!("{}-{}", format!("{:.189}", app.name).trim_end_matches('.'), set.resource.name_any())
}

fn not_its_own(policy: &str) -> String {
    format!("policy {policy} is not this set's, and is left alone; delete it to let the set make one")
}
