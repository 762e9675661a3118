//! The attribute macros of offload-rt.
