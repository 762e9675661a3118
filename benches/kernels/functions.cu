// The twins of the kernel in functions.rs.

template <class T, class F> __device__ static void sweep(F f, const T *starts, T step, T *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    T x = starts[i], y = T(1.5) - x, sum = 0;
    for (int k = 0; k < 64; k++) {
        sum += f(x, y);
        x += step;
        y += step;
    }
    out[i] = sum;
}

#define SWEEP(name, T, value) \
    extern "C" __global__ void name(const T *__restrict__ starts, T step, T *__restrict__ out, int n) { \
        sweep([](T x, T y) { return value; }, starts, step, out, n); \
    }
#define BOTH(name, value) SWEEP(name##_f32, float, value) SWEEP(name##_f64, double, value)

BOTH(sin, sin(x))
BOTH(cos, cos(x))
BOTH(exp, exp(x))
BOTH(ln, log(x))
BOTH(powf, pow(x, y))
BOTH(tanh, tanh(x))
BOTH(atan2, atan2(x, y))
