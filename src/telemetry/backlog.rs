//! Whether updates are waiting for their turns, so that all else should.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::metrics::Queue;

/// So many that wait are a moment's work.
const FEW: usize = 16;
/// A fleet's work comes in waves, one for each repository that is scanned. A shorter lull is not its end.
const LULL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backlog {
    Reconciles,
    ReconcilesOrRenders,
}

impl Backlog {
    pub const ALL: [Self; 2] = [Self::Reconciles, Self::ReconcilesOrRenders];

    pub fn exists(self) -> bool {
        static LAST_LONG: Mutex<Option<Instant>> = Mutex::new(None);
        let mut last_long = LAST_LONG.lock();
        if Queue::Reconcile.depth() > FEW {
            *last_long = Some(Instant::now());
        }
        last_long.is_some_and(|at| at.elapsed() < LULL)
            || (self == Self::ReconcilesOrRenders && Queue::Render.depth() > FEW)
    }
}
