// Each file has the twins of the Rust kernels in the file of the same name.

#include "functions.cu"
#include "natural.cu"
#include "tuned.cu"
