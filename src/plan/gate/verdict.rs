//! What the step `gate` returns for one image.

use jiff::Timestamp;

use crate::api::{ChartProof, ProofRecord, Use};
use crate::image::Digest;
use crate::plan::cause::Cause;
use crate::plan::ledger::Proof;
use crate::plan::proof::RenderQuery;

#[derive(Clone)]
pub enum Verdict {
    /// There is nothing to write.
    Nothing,
    /// A registry has yet to answer, or has failed to. The cause says what is being read, if the image's own scan
    /// does not.
    Undecided(Option<Cause>),
    Stop(Cause),
    /// The version is on another branch, or was refused there.
    Proposed,
    Write(Proof),
}

pub struct Gated {
    pub verdict: Verdict,
    /// The digest whose signature the scanner should check.
    pub signature: Option<Digest>,
    /// The write that the renderer should try.
    pub trial: Option<RenderQuery>,
    /// The image's uses after that write, once it is proved.
    pub uses: Vec<Use>,
    /// What its answer has shown, if it has shown anything.
    pub learned: Option<ProofRecord>,
    /// What that answer says of a chart.
    pub chart: Option<Box<ChartProof>>,
    /// When a window opens or closes.
    pub wake_at: Option<Timestamp>,
}
