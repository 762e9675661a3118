// The kernel of foreign.rs. hipcc compiles it too.

struct Line {
    bool negate;
    double slope;
    float offset;
};

extern "C" __global__ void apply(Line line, double *values, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        double y = line.slope * values[i] + line.offset;
        values[i] = line.negate ? -y : y;
    }
}
