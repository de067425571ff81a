//! The aim of a mapping.

/// What a mapping keeps small first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Goal {
    /// The number of bootstraps: best on the CPU, and for many instances.
    Area,
    /// The number of levels, at the price of more bootstraps: best for few instances on a GPU.
    Depth,
}
