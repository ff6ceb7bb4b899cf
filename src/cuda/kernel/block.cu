// What the threads of one block share. A block works on one cloth at a time.
//
// In all these files, a function is called by all threads and takes the same branches in each,
// unless it is about one node, one pair or one warp.

#define EACH(index, count) for (int index = threadIdx.x; index < (count); index += THREADS)
// A thread always has the same nodes, so such loops need no barrier between them.
#define EACH_COORDINATE(index) \
    EACH(node, NODES) _Pragma("unroll") for (int axis = 0, index = node; axis < DIMENSION; axis++, index += NODES)
// Within that loop, the coordinate's place in a field, which has the obstacles' points too.
#define IN_FIELD (axis * POINTS + node)
#define UNROLLED(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

extern __shared__ double shared[];

constexpr int SIZE = DIMENSION * NODES, WARPS = THREADS / 32;
constexpr unsigned NONE = 0xffffffff, ALL_LANES = 0xffffffff;

#define NOT_A_NUMBER __longlong_as_double(0x7ff8000000000000LL)

// As `Word` in `gather.rs`.
enum { PLUS, MINUS, ADD_TO, SET };
// As `Scheme::numbers`.
enum { STEP, FIRST_STEP, VELOCITY_GAIN, RATE_GAIN, INERTIA_GAIN, BACK, SHARE_AHEAD, FORCE_AHEAD, TO_VELOCITY };
enum { TO_EARLIER_VELOCITY = TO_VELOCITY + 3, SPEEDING = TO_EARLIER_VELOCITY + 2 };
static_assert(SPEEDING + 1 == SCHEME_LEN, "the scheme has these numbers");

// Four numbers of a table, which are fetched as one.
struct Row {
    unsigned at[4];
};

struct Cloth {
    const unsigned* tables;
    // The block's own part of the global memory.
    double* work;

    // Each array lies in shared or in global memory, as `arrays.rs` has decided.
#define ACCESSOR(name, Type, memory, offset) \
    __device__ Type* name() const { return reinterpret_cast<Type*>(memory + offset); }
    EACH_ARRAY(ACCESSOR)
#undef ACCESSOR

    __device__ unsigned table(int index) const { return __ldg(tables + index); }
    __device__ Row row(int table, int number) const {
        const uint4 row = __ldg(reinterpret_cast<const uint4*>(tables + table) + number);
        return {row.x, row.y, row.z, row.w};
    }
    __device__ bool is_free(int index) const { return table(IS_FREE + index) != 0; }
};

__device__ inline double sum_over_warp(double value) {
    UNROLLED(round, 5) value += __shfl_xor_sync(ALL_LANES, value, 1 << round);
    return value;
}

// Leaves the sum over each warp in that warp's place.
__device__ inline void store_sum_of_warp(double* places, double value) {
    const double sum = sum_over_warp(value);
    if (threadIdx.x % 32 == 0) places[threadIdx.x / 32] = sum;
}

__device__ inline double most_in_warp(double value) {
    UNROLLED(round, 5) value = fmax(value, __shfl_xor_sync(ALL_LANES, value, 1 << round));
    return value;
}

// Replaces the first `SUMS` values by their sums over the block, and the others by their maxima. It has one
// barrier, which is enough since successive calls take turns between two sets of partial results.
template <int SUMS, int COUNT>
__device__ inline void over_block(Cloth cloth, double (&values)[COUNT]) {
    static_assert(COUNT <= MOST_SUMS, "the partial results have no room for so many");
    const int warp = threadIdx.x / 32, turn = cloth.turns()[warp];
    double* const partials = cloth.partials() + turn * MOST_SUMS * WARPS;
    UNROLLED(index, COUNT) values[index] = index < SUMS ? sum_over_warp(values[index]) : most_in_warp(values[index]);
    __syncwarp();
    if (threadIdx.x % 32 == 0) {
        UNROLLED(index, COUNT) partials[index * WARPS + warp] = values[index];
        cloth.turns()[warp] = 1 - turn;
    }
    __syncthreads();
    UNROLLED(index, COUNT) {
        double value = partials[index * WARPS];
        UNROLLED(other, WARPS - 1) {
            const double partial = partials[index * WARPS + other + 1];
            value = index < SUMS ? value + partial : fmax(value, partial);
        }
        values[index] = value;
    }
}

__device__ __noinline__ double sum_over_block(Cloth cloth, double value) {
    double values[] = {value};
    over_block<1>(cloth, values);
    return values[0];
}

__device__ __noinline__ double most_in_block(Cloth cloth, double value) {
    double values[] = {value};
    over_block<0>(cloth, values);
    return values[0];
}

__device__ inline double dot(Cloth cloth, const double* a, const double* b) {
    double sum = 0;
    EACH_COORDINATE(index) sum += a[index] * b[index];
    return sum_over_block(cloth, sum);
}

// Copies `count` values, or writes zeros if there is no source. The barrier after it is the caller's.
__device__ __noinline__ void fill(double* __restrict__ target, const double* source, int count) {
    if (source) {
#pragma unroll 4
        EACH(index, count) target[index] = source[index];
    } else {
        EACH(index, count) target[index] = 0;
    }
}

// Sums the elements' results into `target`, by the list that `gather.rs` has made for each thread.
// There is a barrier before it. `rows` is a multiple of `ROWS_AT_ONCE`.
__device__ __noinline__ void gather(Cloth cloth, int table, int rows, double* target) {
    const double* const results = cloth.results();
    Row next[ROWS_AT_ONCE];
    UNROLLED(turn, ROWS_AT_ONCE) next[turn] = cloth.row(table, turn * THREADS + threadIdx.x);
    double sum = 0;
    __syncthreads();
    for (int row = ROWS_AT_ONCE; row <= rows; row += ROWS_AT_ONCE) {
        unsigned words[4 * ROWS_AT_ONCE];
        double values[4 * ROWS_AT_ONCE];
        // All loads come first, so that they wait for the memory together.
        UNROLLED(index, 4 * ROWS_AT_ONCE) {
            const unsigned word = words[index] = next[index / 4].at[index % 4];
            values[index] = word % 4 == SET ? 0.0 : (word % 4 == ADD_TO ? target : results)[word / 4];
        }
        if (row < rows)
            UNROLLED(turn, ROWS_AT_ONCE) next[turn] = cloth.row(table, (row + turn) * THREADS + threadIdx.x);
        UNROLLED(index, 4 * ROWS_AT_ONCE) {
            sum += words[index] % 4 == MINUS ? -values[index] : values[index];
            if (words[index] % 4 >= ADD_TO) {
                target[words[index] / 4] = sum;
                sum = 0;
            }
        }
    }
}

__device__ inline double log_cosh(double x) { return fabs(x) + log1p(0.5 * expm1(-2.0 * fabs(x))); }
