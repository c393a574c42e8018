//! Counts and lists in messages.

use std::{fmt, time::Duration};

/// `1 module`, `2 modules`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn listed<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `3 days`, `5 hours`: in the largest unit that fits.
pub fn rough_duration(duration: Duration) -> String {
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    match units.into_iter().find(|(seconds, _)| duration.as_secs() >= *seconds) {
        Some((seconds, unit)) => count((duration.as_secs() / seconds) as usize, unit),
        None => "under a minute".to_owned(),
    }
}

/// `a, b and 3 more`, with no more than `limit` named.
pub fn listed_briefly<T: fmt::Display>(items: &[T], limit: usize) -> String {
    let named = listed(items.iter().take(limit));
    if items.len() > limit { format!("{named} and {} more", items.len() - limit) } else { named }
}
