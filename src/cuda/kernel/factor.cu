// The incomplete Cholesky factor L D Lᵀ of `solver/linear/incomplete.rs`, in the rounds that `factor.rs` lists.
//
// It has the positions only. Arc lengths are preconditioned by their diagonal entries.
// It is rough anyway, so it is kept in single precision, in which twice as much fits in shared memory.

struct Block {
    float at[3][3];
};

// By Gauss-Jordan; NaN unless the block is positive definite.
__device__ inline Block inverse(Block block) {
    UNROLLED(k, 3) {
        const float scale = block.at[k][k] > 0 ? 1 / block.at[k][k] : (float)NOT_A_NUMBER;
        block.at[k][k] = 1;
        UNROLLED(j, 3) block.at[k][j] *= scale;
        UNROLLED(i, 3) {
            if (i == k) continue;
            const float weight = block.at[i][k];
            block.at[i][k] = 0;
            UNROLLED(j, 3) block.at[i][j] -= weight * block.at[k][j];
        }
    }
    return block;
}

// a × bᵀ.
__device__ inline Block product_of(const Block& a, const Block& b) {
    Block product = {};
    UNROLLED(i, 3)
        UNROLLED(j, 3)
            UNROLLED(k, 3) product.at[i][j] += a.at[i][k] * b.at[j][k];
    return product;
}

__device__ inline Block* blocks_of(Cloth cloth) { return reinterpret_cast<Block*>(cloth.factor()); }

// The matrix's diagonal entry for a coordinate.
__device__ inline double diagonal(Cloth cloth, int index) { return cloth.matrix()[cloth.table(DIAGONAL + index)]; }

// Factorises the matrix plus `shift` on its diagonal, and says whether every pivot was positive.
__device__ __noinline__ bool factorise(Cloth cloth, double shift, bool is_coupled) {
#pragma unroll 4
    EACH(entry, 9 * BLOCKS) {
        double value = cloth.matrix()[cloth.table(FACTOR_SOURCES + entry)];
        if (HAS_CONTACT && is_coupled) value += cloth.coupled()[cloth.table(COUPLED_SOURCES + entry)];
        // The first blocks are the nodes' own. A coordinate that is held has nothing in its row.
        if (entry < 9 * NODES && entry % 9 % 4 == 0)
            value = cloth.is_free(entry % 3 * NODES + entry / 9) ? value + shift : 1.0;
        cloth.factor()[entry] = value;
    }
    EACH(arc, SIZE - 3 * NODES) {
        cloth.compliances()[arc] =
            cloth.is_free(3 * NODES + arc) ? 1 / (fabs(diagonal(cloth, 3 * NODES + arc)) + shift) : 0.0;
    }
    Block* const blocks = blocks_of(cloth);
    Row next = cloth.row(ELIMINATIONS, threadIdx.x);
    __syncthreads();
    for (int round = 1; round <= ELIMINATION_ROUNDS; round++) {
        const unsigned target = next.at[0], left = next.at[1], pivot = next.at[2], right = next.at[3];
        next = cloth.row(ELIMINATIONS, round * THREADS + threadIdx.x);
        if (target != NONE) {
            const Block change = product_of(product_of(blocks[left], inverse(blocks[pivot])), blocks[right]);
            UNROLLED(i, 3)
                UNROLLED(j, 3) blocks[target].at[i][j] -= change.at[i][j];
        }
        __syncthreads();
    }
    bool is_broken = false;
    EACH(node, NODES) {
        const Block inverted = blocks[node] = inverse(blocks[node]);
        is_broken |= !isfinite(inverted.at[0][0]);
    }
    if (__syncthreads_or(is_broken)) return false;
    // The barrier after this is the first in `precondition`.
    EACH(lower, BLOCKS - NODES)
        blocks[NODES + lower] = product_of(blocks[NODES + lower], blocks[cloth.table(PIVOTS + lower)]);
    return true;
}

// A node's part of a vector, which is fetched as one. Each vector has one more, which is zero and serves idle lanes.
struct alignas(4 * sizeof(float)) Triple {
    float at[3], padding;
};

__device__ inline Triple* substituted(Cloth cloth, int column) {
    return reinterpret_cast<Triple*>(cloth.substituted()) + column * (NODES + 1);
}

// One warp's forward or backward substitution. Each lane takes one block in each round.
template <bool GOES_BACK>
__device__ inline void substitute(Cloth cloth, Triple* vector) {
    constexpr int TABLE = GOES_BACK ? BACKWARD : FORWARD, ROUNDS = GOES_BACK ? BACKWARD_ROUNDS : FORWARD_ROUNDS;
    const int lane = threadIdx.x % 32;
    // Each round waits for the one before, so all that does not depend on that is fetched ahead.
    Row rows[AHEAD];
    UNROLLED(turn, AHEAD) rows[turn] = cloth.row(TABLE, 32 * turn + lane);
    Block next = blocks_of(cloth)[rows[0].at[2]];
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round += AHEAD) {
        UNROLLED(turn, AHEAD) {
            const unsigned target = rows[turn].at[0];
            const Triple known = vector[rows[turn].at[1]];
            Triple sums = vector[target];
            const Block block = next;
            next = blocks_of(cloth)[rows[(turn + 1) % AHEAD].at[2]];
            UNROLLED(i, 3)
                UNROLLED(j, 3) sums.at[i] -= (GOES_BACK ? block.at[j][i] : block.at[i][j]) * known.at[j];
            if (target != NODES) vector[target] = sums;
            rows[turn] = cloth.row(TABLE, 32 * (round + AHEAD + turn) + lane);
            __syncwarp();
        }
    }
}

__device__ __noinline__ void solve_with_factor(Cloth cloth, int column) {
    Triple* const vector = substituted(cloth, column);
    substitute<false>(cloth, vector);
    for (int node = threadIdx.x % 32; node < NODES; node += 32) {
        const Block pivot = blocks_of(cloth)[node];
        const Triple known = vector[node];
        Triple sums = {};
        UNROLLED(i, 3)
            UNROLLED(j, 3) sums.at[i] += pivot.at[i][j] * known.at[j];
        vector[node] = sums;
    }
    __syncwarp();
    substitute<true>(cloth, vector);
}

// solved = (L D Lᵀ)⁻¹ vector, for `C` columns. Each has a warp of its own, unless it is done and has no bit in `busy`.
template <int C>
__device__ inline void precondition(Cloth cloth, unsigned busy, const double* __restrict__ vector,
                                    double* __restrict__ solved) {
    EACH(node, NODES + 1)
        UNROLLED(column, C) {
            Triple entries = {};
            if (node < NODES)
                UNROLLED(i, 3) entries.at[i] = vector[column * SIZE + i * NODES + node];
            substituted(cloth, column)[node] = entries;
        }
    __syncthreads();
    // Blocks start at different warps, since those with one number share a scheduler.
    for (int column = (threadIdx.x / 32 + blockIdx.x) % WARPS; column < C; column += WARPS) {
        if (busy >> column & 1) solve_with_factor(cloth, column);
    }
    __syncthreads();
    EACH_COORDINATE(index)
        UNROLLED(column, C) {
            solved[column * SIZE + index] =
                axis < 3 ? substituted(cloth, column)[node].at[axis]
                         : cloth.compliances()[index - 3 * NODES] * vector[column * SIZE + index];
        }
}
