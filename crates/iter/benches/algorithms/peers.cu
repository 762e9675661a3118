// CUB's algorithms and a conjugate-gradient iteration in CUDA C++, on memory that the benchmark owns.

#include <cstdio>
#include <cstdlib>
#include <cub/cub.cuh>
#include <thrust/iterator/counting_iterator.h>

static void check(cudaError_t error) {
    if (error != cudaSuccess) {
        fprintf(stderr, "peers.cu: %s\n", cudaGetErrorString(error));
        abort();
    }
}

static cudaStream_t stream() {
    static cudaStream_t made = nullptr;
    if (!made) check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking));
    return made;
}

// It polls, as the other side does. Sleeping would cost more than the small runs take.
extern "C" void peer_wait() {
    cudaError_t status;
    while ((status = cudaStreamQuery(stream())) == cudaErrorNotReady) {}
    check(status);
}

// Gives an algorithm more scratch than any needs, so that no run allocates or asks for its size.
template <class Call> static void with_scratch(Call call) {
    static void *scratch = nullptr;
    size_t bytes = size_t(1) << 30;
    if (!scratch) check(cudaMalloc(&scratch, bytes));
    check(call(scratch, bytes));
}

struct IsEven {
    __device__ bool operator()(unsigned x) const { return x % 2 == 0; }
};

extern "C" void peer_sum(const float *in, float *out, void *, int n) {
    with_scratch([&](void *s, size_t &b) { return cub::DeviceReduce::Sum(s, b, in, out, n, stream()); });
}

extern "C" void peer_scan(const unsigned *in, unsigned *out, void *, int n) {
    with_scratch([&](void *s, size_t &b) { return cub::DeviceScan::InclusiveSum(s, b, in, out, n, stream()); });
}

extern "C" void peer_filter(const unsigned *in, unsigned *out, size_t *count, int n) {
    with_scratch([&](void *s, size_t &b) { return cub::DeviceSelect::If(s, b, in, out, count, n, IsEven(), stream()); });
}

extern "C" void peer_sort(unsigned *keys, unsigned *spare, void *, int n) {
    cub::DoubleBuffer<unsigned> both(keys, spare);
    with_scratch([&](void *s, size_t &b) { return cub::DeviceRadixSort::SortKeys(s, b, both, n, 0, 32, stream()); });
    if (both.Current() != keys) check(cudaMemcpyAsync(keys, spare, 4ul * n, cudaMemcpyDeviceToDevice, stream()));
}

// The values follow the keys.
extern "C" void peer_sort_pairs(unsigned *pairs, unsigned *spare, void *, int n) {
    cub::DoubleBuffer<unsigned> keys(pairs, spare), values(pairs + n, spare + n);
    with_scratch([&](void *s, size_t &b) { return cub::DeviceRadixSort::SortPairs(s, b, keys, values, n, 0, 32, stream()); });
    if (keys.Current() != pairs) check(cudaMemcpyAsync(pairs, spare, 8ul * n, cudaMemcpyDeviceToDevice, stream()));
}

struct System {
    const unsigned *starts, *columns;
    const double *values;
    double *x, *r, *p, *q;
    size_t n;
};

__global__ void multiply(System s) {
    size_t row = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (row >= s.n) return;
    double sum = 0;
    for (unsigned k = s.starts[row]; k < s.starts[row + 1]; ++k) sum += s.values[k] * s.p[s.columns[k]];
    s.q[row] = sum;
}

__global__ void advance(System s, double step) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i >= s.n) return;
    s.x[i] += step * s.p[i];
    s.r[i] -= step * s.q[i];
}

__global__ void redirect(System s, double turn) {
    size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i < s.n) s.p[i] = s.r[i] + turn * s.p[i];
}

struct Product {
    const double *a, *b;
    __host__ __device__ double operator()(int i) const { return a[i] * b[i]; }
};

struct Plus {
    __host__ __device__ double operator()(double a, double b) const { return a + b; }
};

static double dot(const double *a, const double *b, int n) {
    static double *result = nullptr;
    if (!result) check(cudaMallocHost(&result, sizeof *result));
    with_scratch([&](void *s, size_t &bytes) {
        thrust::counting_iterator<int> indices(0);
        return cub::DeviceReduce::TransformReduce(s, bytes, indices, result, n, Plus(), Product{a, b}, 0.0, stream());
    });
    peer_wait();
    return *result;
}

// Takes the square of the residual, and gives the next one.
extern "C" double peer_iterate(const System *s, double square, bool is_blocking) {
    unsigned blocks = (s->n + 255) / 256;
    multiply<<<blocks, 256, 0, stream()>>>(*s);
    if (is_blocking) peer_wait();
    advance<<<blocks, 256, 0, stream()>>>(*s, square / dot(s->p, s->q, s->n));
    if (is_blocking) peer_wait();
    double next = dot(s->r, s->r, s->n);
    redirect<<<blocks, 256, 0, stream()>>>(*s, next / square);
    if (is_blocking) peer_wait();
    return next;
}

struct Arrays {
    double *a, *b, *c, *sum;
};

#define STREAM(name, statement) \
    __global__ void name(double *__restrict__ a, double *__restrict__ b, double *__restrict__ c, double scalar, int n) { \
        int i = blockIdx.x * blockDim.x + threadIdx.x; \
        if (i < n) statement; \
    } \
    extern "C" void peer_##name(const Arrays *x, double scalar, int n) { \
        name<<<(n + 255) / 256, 256, 0, stream()>>>(x->a, x->b, x->c, scalar, n); \
    }

STREAM(copy, c[i] = a[i])
STREAM(mul, b[i] = scalar * c[i])
STREAM(add, c[i] = a[i] + b[i])
STREAM(triad, a[i] = b[i] + scalar * c[i])

extern "C" void peer_dot(const Arrays *x, double, int n) {
    with_scratch([&](void *s, size_t &bytes) {
        thrust::counting_iterator<int> indices(0);
        return cub::DeviceReduce::TransformReduce(s, bytes, indices, x->sum, n, Plus(), Product{x->a, x->b}, 0.0, stream());
    });
}
