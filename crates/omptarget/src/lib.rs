//! offload-rt as a C library.
