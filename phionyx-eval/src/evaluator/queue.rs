//! The bounded queue between bodies and judges. Unlike a channel it has many consumers, and a full
//! producer sleeps until it is half empty rather than waking for every item.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::threads::lock;

const CAPACITY: usize = 32;

pub(super) struct Queue<T> {
    state: Mutex<State<T>>,
    filled: Condvar,
    drained: Condvar,
}

struct State<T> {
    items: VecDeque<T>,
    idle_consumers: usize,
    closed: bool,
}

impl<T> Queue<T> {
    pub fn new() -> Self {
        let state = State { items: VecDeque::new(), idle_consumers: 0, closed: false };
        Self { state: Mutex::new(state), filled: Condvar::new(), drained: Condvar::new() }
    }

    /// Adds `item`, and says whether a consumer was waiting for it.
    pub fn push(&self, item: T) -> bool {
        let mut state = lock(&self.state);
        if state.items.len() >= CAPACITY {
            let crowded = |state: &mut State<T>| state.items.len() > CAPACITY / 2;
            state = self.drained.wait_while(state, crowded).unwrap_or_else(PoisonError::into_inner);
        }
        state.items.push_back(item);
        if state.idle_consumers > 0 {
            self.filled.notify_one();
        }
        state.idle_consumers >= state.items.len()
    }

    /// The next item; `None` once the queue is closed and empty.
    pub fn pop(&self) -> Option<T> {
        let mut state = lock(&self.state);
        state.idle_consumers += 1;
        let starved = |state: &mut State<T>| state.items.is_empty() && !state.closed;
        let mut state = self.filled.wait_while(state, starved).unwrap_or_else(PoisonError::into_inner);
        state.idle_consumers -= 1;
        let item = state.items.pop_front();
        if state.items.len() == CAPACITY / 2 {
            self.drained.notify_all();
        }
        item
    }

    pub fn close(&self) {
        lock(&self.state).closed = true;
        self.filled.notify_all();
    }
}
