//! What kernels may call.
#![no_std]
