// What the threads of one block share. A block works on one cloth at a time.
//
// Every function is called by all threads, takes the same branches in each, and ends with a
// barrier unless it says otherwise.

#define EACH(index, count) for (int index = threadIdx.x; index < (count); index += blockDim.x)
// A thread always has the same nodes, so such loops need no barrier between them.
#define EACH_COORDINATE(index) EACH(node, NODES) for (int index = node; index < SIZE; index += NODES)

extern __shared__ double shared[];

constexpr int SIZE = DIMENSION * NODES;

struct Cloth {
    const unsigned* tables;
    // A copy of the layout for the values, and one for a tangent or for the adjoint.
    double *values, *derivative;
    // The Hessian by diagonals, and the inverse of each node's own block.
    double *matrix, *inverse;
    // Fields of coordinates, which are zero where a coordinate is held.
    double *direction, *product, *residual, *solution, *start;
};

__device__ inline bool is_free(const Cloth& cloth, int index) { return __ldg(cloth.tables + index) != 0; }

template <class Combine>
__device__ inline double over_block(double value, Combine combine) {
    const unsigned groups = blockDim.x < GROUPS ? blockDim.x : GROUPS;
    shared[threadIdx.x] = value;
    __syncthreads();
    if (threadIdx.x < groups) {
        for (unsigned other = threadIdx.x + groups; other < blockDim.x; other += groups) {
            value = combine(value, shared[other]);
        }
        shared[THREADS + threadIdx.x] = value;
    }
    __syncthreads();
    value = shared[THREADS];
    for (unsigned group = 1; group < groups; group++) value = combine(value, shared[THREADS + group]);
    return value;
}

__device__ __noinline__ double sum_over_block(double value) {
    return over_block(value, [](double a, double b) { return a + b; });
}

// Leaves the barrier after the addition to its caller.
__device__ inline void add_over_block(double* place, double value) {
    const double sum = sum_over_block(value);
    if (threadIdx.x == 0) atomicAdd(place, sum);
}

__device__ inline double dot(const double* a, const double* b) {
    double sum = 0;
    EACH_COORDINATE(index) sum += a[index] * b[index];
    return sum_over_block(sum);
}

__device__ inline double largest(const double* field) {
    double size = 0;
    EACH_COORDINATE(index) size = fmax(size, fabs(field[index]));
    return over_block(size, [](double a, double b) { return fmax(a, b); });
}

// Copies `count` values, or writes zeros if there is no source.
__device__ inline void fill(double* target, const double* source, int count) {
    EACH(index, count) target[index] = source ? source[index] : 0.0;
    __syncthreads();
}

__device__ inline double log_cosh(double x) { return fabs(x) + log1p(0.5 * expm1(-2.0 * fabs(x))); }
