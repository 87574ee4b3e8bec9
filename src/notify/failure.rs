//! Why a notifier cannot deliver. No failure holds any part of a Secret, an address least of all.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub reason: FailureReason,
    pub message: String,
    /// How long the receiver has asked to be left alone.
    pub pause: Option<Duration>,
}

/// The reasons of the condition `Ready`. Their names are public.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureReason {
    InvalidSpec,
    SecretInvalid,
    AddressRefused,
    /// No answer, or one that says to try later.
    ReceiverUnavailable,
    RateLimited,
    /// The receiver does not take this message, or any from this sender.
    Refused,
}

impl FailureReason {
    /// Those that only an attempt to deliver can show, or clear.
    pub const OF_DELIVERY: [Self; 3] = [Self::ReceiverUnavailable, Self::RateLimited, Self::Refused];

    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure { reason: self, message: message.into(), pause: None }
    }
}
