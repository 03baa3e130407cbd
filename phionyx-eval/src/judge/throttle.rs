//! How many requests are in flight: fewer after a rate limit, then slowly more again.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use crate::threads::lock;

pub(super) struct Throttle {
    ceiling: usize,
    state: Mutex<State>,
    freed: Condvar,
}

struct State {
    limit: usize,
    in_flight: usize,
    waiting: usize,
    /// Replies since the limit last changed.
    streak: usize,
}

/// One request's place. Dropping it gives the place back.
pub(super) struct Permit<'a>(&'a Throttle);

impl Throttle {
    /// The process's one throttle for `judge`, so that tests which each make their own client share it.
    pub fn shared(judge: &str, ceiling: usize) -> Arc<Self> {
        static ALL: Mutex<BTreeMap<(String, usize), Arc<Throttle>>> = Mutex::new(BTreeMap::new());
        let state = Mutex::new(State { limit: ceiling, in_flight: 0, waiting: 0, streak: 0 });
        let new = || Arc::new(Self { ceiling, state, freed: Condvar::new() });
        lock(&ALL).entry((judge.to_owned(), ceiling)).or_insert_with(new).clone()
    }

    /// Waits for a place. The wait is bounded, because each request that holds one is.
    pub fn enter(&self) -> Permit<'_> {
        let mut state = lock(&self.state);
        state.waiting += 1;
        let mut state = self
            .freed
            .wait_while(state, |state| state.in_flight >= state.limit)
            .unwrap_or_else(PoisonError::into_inner);
        state.waiting -= 1;
        state.in_flight += 1;
        Permit(self)
    }
}

impl Permit<'_> {
    /// The server took the other requests in flight but not this one, so that is its limit.
    pub fn rate_limited(self) {
        let mut state = lock(&self.0.state);
        (state.limit, state.streak) = (state.limit.min(state.in_flight - 1).max(1), 0);
    }

    /// After a full round of replies, one more request is tried at once.
    pub fn answered(self) {
        let mut state = lock(&self.0.state);
        state.streak += 1;
        if state.streak >= state.limit && state.limit < self.0.ceiling {
            (state.limit, state.streak) = (state.limit + 1, 0);
            self.0.freed.notify_one();
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.0.state);
        state.in_flight -= 1;
        if state.waiting > 0 {
            self.0.freed.notify_one();
        }
    }
}
