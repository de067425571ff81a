//! What every scheme needs of threads: to run work on them, and to follow or end it from another.

mod cancel;
mod concurrent;
mod pool;
mod progress;

pub use cancel::Cancel;
pub use concurrent::concurrently;
pub use pool::{in_pool, thread_count};
pub use progress::Progress;
