// Included into two kernels modules, each of which defines `FACTOR`.

#[offload_kernel]
pub fn scale(values: Disjoint<u32>) {
    for (_, value) in values {
        *value *= FACTOR;
    }
}
