//! A thread for each of a few long tasks, such as one for each card.

use std::{panic, thread};

/// Runs `work` on all items at once, the first on this thread, and returns the results in order.
pub fn concurrently<T: Send, R: Send, E: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let mut items = items.into_iter();
    let first = items.next();
    thread::scope(|scope| {
        let others: Vec<_> = items.map(|item| scope.spawn(|| work(item))).collect();
        let joined = others.into_iter().map(|thread| thread.join());
        let others =
            joined.map(|result| result.unwrap_or_else(|cause| panic::resume_unwind(cause)));
        first.map(&work).into_iter().chain(others).collect()
    })
}
