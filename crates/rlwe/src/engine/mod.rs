//! Runs operations on batches, wherever they are. Nothing above tells the CPU from a GPU.

mod buffer;
mod cache;
mod devices;
mod spread;
mod worker;

pub use buffer::{Buffer, Download, Inputs, Labelled};
pub use cache::DeviceCache;
pub use devices::Devices;
pub use worker::{Asked, Worker};
