//! When a chat gets its next message, and whether that is a digest.
//!
//! A few messages go out one by one. More than that is a burst: all that waits becomes one digest, and each large
//! digest makes the next wait three times as long. So the number of messages grows with the logarithm of a burst's
//! length, and not with its size.

use std::time::Duration;

use tokio::time::Instant;

/// How long a message waits to see whether it is the first of many.
const GATHER: Duration = Duration::from_secs(2);
/// So many messages in `RECENT` are no burst.
const FEW: usize = 3;
const RECENT: Duration = Duration::from_secs(60);
const SHORTEST_GAP: Duration = Duration::from_secs(10);
/// A burst also ends after this long without a message.
const LONGEST_GAP: Duration = Duration::from_secs(300);

#[derive(Debug, PartialEq)]
pub enum Turn {
    At(Instant),
    One,
    All,
}

#[derive(Default)]
pub struct ChatPace {
    singles: Vec<Instant>,
    /// During a burst: when the last digest went out, and how long the next must wait.
    burst: Option<(Instant, Duration)>,
}

impl ChatPace {
    /// So many are `waiting`, the first of them `since` then.
    pub fn turn(&mut self, now: Instant, waiting: usize, since: Instant) -> Turn {
        self.singles.retain(|sent| now < *sent + RECENT);
        self.burst.take_if(|(sent, gap)| since > *sent + *gap + LONGEST_GAP);
        let due = self.burst.map_or(since, |(sent, gap)| sent + gap).max(since + GATHER);
        if now < due {
            Turn::At(due)
        } else if self.burst.is_none() && self.singles.len() + waiting <= FEW {
            Turn::One
        } else {
            Turn::All
        }
    }

    pub fn record(&mut self, now: Instant, turn: &Turn, count: usize) {
        match (turn, self.burst) {
            (Turn::All, None) => self.burst = Some((now, SHORTEST_GAP)),
            (Turn::All, Some((_, gap))) if count > FEW => self.burst = Some((now, LONGEST_GAP.min(gap * 3))),
            (Turn::All, Some((_, gap))) => {
                self.burst = Some((now, gap / 3)).filter(|(_, gap)| *gap >= SHORTEST_GAP)
            }
            (Turn::One | Turn::At(_), _) => self.singles.push(now),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The size of each chat message, and the longest wait, for notices that come at these tenths of a second.
    fn play(mut arrivals: Vec<u64>) -> (Vec<usize>, Duration) {
        arrivals.sort_unstable();
        let start = Instant::now();
        let at = |tenths: u64| start + Duration::from_millis(tenths * 100);
        let (mut pace, mut sizes, mut longest, mut sent) =
            (ChatPace::default(), Vec::new(), Duration::ZERO, 0);
        for tenths in 0.. {
            let Some(&first) = arrivals.get(sent) else { break };
            let waiting = arrivals.partition_point(|arrival| *arrival <= tenths) - sent;
            let turn = if waiting > 0 { pace.turn(at(tenths), waiting, at(first)) } else { continue };
            let count = match turn {
                Turn::At(_) => continue,
                Turn::One => 1,
                Turn::All => waiting,
            };
            pace.record(at(tenths), &turn, count);
            sizes.push(count);
            longest = longest.max(at(tenths) - at(first));
            sent += count;
        }
        (sizes, longest)
    }

    #[test]
    fn a_few_messages_go_out_one_by_one_and_at_once() {
        assert_eq!(play(vec![0, 1, 300]), (vec![1; 3], GATHER));
        assert_eq!(play((0..50).map(|n| n * 250).collect()), (vec![1; 50], GATHER));
    }

    #[test]
    fn a_thousand_landings_within_a_quarter_of_an_hour_make_at_most_ten_messages() {
        let mut random = fastrand::Rng::with_seed(19);
        for seconds in [1, 5, 20, 60, 160, 300, 600, 900] {
            for waves in [1, 4, 20, 1000] {
                let arrivals = (0..1000).map(|n| n % waves * seconds * 10 / waves + random.u64(0..10));
                let (sizes, longest) = play(arrivals.collect());
                assert!(
                    sizes.len() <= 10 && longest <= LONGEST_GAP,
                    "{waves} waves in {seconds} s: {sizes:?}"
                );
            }
        }
    }

    #[test]
    fn long_after_a_burst_a_message_goes_out_alone_again() {
        let (sizes, _) = play((0..1000).chain([9000, 9001]).collect());
        assert!(sizes.ends_with(&[1, 1]), "{sizes:?}");
    }
}
