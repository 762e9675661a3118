// The twins of the kernels in natural.rs, with one thread for each element.

constexpr int SIDE = 192, CELLS = SIDE * SIDE * SIDE;

extern "C" __global__ void lattice(const float *__restrict__ old, float rate, float *__restrict__ next) {
    constexpr int DIRECTIONS[19][3] = {
        {0, 0, 0}, {1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}, {0, 0, 1}, {0, 0, -1},
        {1, 1, 0}, {-1, -1, 0}, {1, -1, 0}, {-1, 1, 0}, {1, 0, 1}, {-1, 0, -1},
        {1, 0, -1}, {-1, 0, 1}, {0, 1, 1}, {0, -1, -1}, {0, 1, -1}, {0, -1, 1}};
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    if (cell >= CELLS) return;
    int x = cell % SIDE, y = cell / SIDE % SIDE, z = cell / (SIDE * SIDE);
    float f[19], density = 0, u[3] = {};
#pragma unroll
    for (int q = 0; q < 19; q++) {
        const int *c = DIRECTIONS[q];
        f[q] = old[q * CELLS + ((z + SIDE - c[2]) % SIDE * SIDE + (y + SIDE - c[1]) % SIDE) * SIDE + (x + SIDE - c[0]) % SIDE];
        density += f[q];
        for (int axis = 0; axis < 3; axis++) u[axis] += f[q] * c[axis];
    }
    for (int axis = 0; axis < 3; axis++) u[axis] /= density;
    float square = u[0] * u[0] + u[1] * u[1] + u[2] * u[2];
#pragma unroll
    for (int q = 0; q < 19; q++) {
        const int *c = DIRECTIONS[q];
        float along = c[0] * u[0] + c[1] * u[1] + c[2] * u[2], weight = q == 0 ? 1.f / 3 : q < 7 ? 1.f / 18 : 1.f / 36;
        float equilibrium = weight * density * (1 + 3 * along + 4.5f * along * along - 1.5f * square);
        next[q * CELLS + cell] = f[q] + rate * (equilibrium - f[q]);
    }
}

extern "C" __global__ void sparse_product(const unsigned *__restrict__ starts, const unsigned *__restrict__ columns,
                                          const double *__restrict__ values, const double *__restrict__ x,
                                          double *__restrict__ y, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    double sum = 0;
    for (unsigned k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
    y[row] = sum;
}

extern "C" __global__ void stencil(const double *__restrict__ u, double *__restrict__ out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
    int i = (z * n + y) * n + x;
    out[i] = 0.4 * u[i] + 0.1 * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n]);
}

struct Body {
    float x, y, z, mass;
};

extern "C" __global__ void attract(const Body *__restrict__ bodies, float *__restrict__ out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Body own = bodies[i];
    float ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
        Body other = bodies[j];
        float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
        float square = dx * dx + dy * dy + dz * dz + 0.01f;
        float pull = other.mass / (square * sqrtf(square));
        ax += pull * dx, ay += pull * dy, az += pull * dz;
    }
    out[i] = ax, out[n + i] = ay, out[2 * n + i] = az;
}

__device__ static float normal_below(float d) {
    float k = 1 / (1 + 0.2316419f * fabsf(d));
    float series = k * (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
    float tail = 0.3989423f * expf(-0.5f * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

extern "C" __global__ void price(const float *__restrict__ spot, const float *__restrict__ strike, const float *__restrict__ years,
                                 float rate, float volatility, float *__restrict__ out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float s = spot[i], k = strike[i], t = years[i], spread = volatility * sqrtf(t);
    float d = (logf(s / k) + (rate + 0.5f * volatility * volatility) * t) / spread;
    float first = normal_below(d), second = normal_below(d - spread), discounted = k * expf(-rate * t);
    out[i] = s * first - discounted * second;
    out[n + i] = discounted * (1 - second) - s * (1 - first);
}
