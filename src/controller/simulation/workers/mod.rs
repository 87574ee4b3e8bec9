//! Stand-ins for the workers that run beside the reconciles. A restart loses all that they hold.

pub mod git;
mod mirror;
mod pull_requests;
pub mod renderer;
pub mod scanner;

use super::scenario::ALIASES;
use super::world::World;

#[derive(Default)]
pub struct Workers {
    pub scanner: scanner::Scanner,
    pub git: git::GitWorker,
    pub pull_requests: pull_requests::PullRequestWorker,
    pub renderer: renderer::Renderer,
}

impl Workers {
    /// The interval is over for all that reads git or the forge.
    pub fn poll_sources(&mut self, world: &World) {
        self.git.poll();
        self.pull_requests.poll();
        self.renderer.poll(world);
    }

    pub fn poll_all(&mut self, world: &World) {
        self.poll_sources(world);
        (0..ALIASES.len()).for_each(|image| self.scanner.poll(image));
    }
}
