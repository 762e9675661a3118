//! What the crate holds only when it is compiled for a GPU's sake.

mod panic;
mod print;
mod racy;
pub(crate) mod target;
