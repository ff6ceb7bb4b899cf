// Conjugate and biconjugate gradients, as in `solver/linear/iterative.rs`, for `C` columns at once.
//
// Vectors are zero where a coordinate is held, and so are the matrix's rows and columns.

#define EACH_ENTRY_OF_COLUMNS(at) \
    EACH_COORDINATE(index)        \
        UNROLLED(column, C)       \
            for (int at = column * SIZE + index, once = 1; once; once = 0)

enum Outcome { CONVERGED, INDEFINITE, OUT_OF_ITERATIONS, NOT_FINITE };

// The right side goes into `residual`. The last three serve biconjugate gradients only.
struct Vectors {
    double *solution, *residual, *direction, *work, *shadow, *pushed, *product;
};

template <int C>
__device__ inline Vectors vectors_of(Cloth cloth) {
    const auto wide = [&](int number) { return cloth.columns() + number * COLUMNS * SIZE; };
    if (C == 1)
        return {cloth.solution(), cloth.residual(), cloth.direction(), cloth.product(), wide(4), wide(5), wide(6)};
    return {wide(0), wide(1), wide(2), wide(3), wide(4), wide(5), wide(6)};
}

// Adds what contact has in one node's rows. A node's *ring* is itself and those that share a triangle with it.
template <int C>
__device__ inline void add_coupled(Cloth cloth, int node, const double* vector, double (&sums)[C][DIMENSION]) {
    for (int place = 0; place < RING && cloth.pressed_counts()[node] > 0; place++) {
        const unsigned other = cloth.table(RINGS + place * NODES + node);
        if (other == NONE) break;
        UNROLLED(i, 3)
            UNROLLED(j, 3) {
                const double entry = cloth.coupled()[(9 * place + 3 * i + j) * NODES + node];
                UNROLLED(column, C) sums[column][i] += entry * vector[column * SIZE + j * NODES + other];
            }
    }
}

// product = matrix × vector. There is a barrier before it.
template <int C>
__device__ inline void multiply(Cloth cloth, bool is_coupled, const double* vector, double* __restrict__ product) {
    const double* const matrix = cloth.matrix();
    __syncthreads();
    EACH(node, NODES) {
        int ahead[SLOTS], behind[SLOTS];
        UNROLLED(slot, SLOTS) {
            ahead[slot] = slot == 0 ? node : cloth.table(PARTNERS + 2 * slot * NODES + node);
            behind[slot] = slot == 0 ? node : cloth.table(PARTNERS + (2 * slot + 1) * NODES + node);
        }
        double sums[C][DIMENSION] = {};
#define ADD(number, slot, first, second)                                                                          \
    UNROLLED(column, C) {                                                                                         \
        const double *entries = matrix + number * STRIDE, *values = vector + column * SIZE;                       \
        sums[column][first] += entries[node] * values[second * NODES + ahead[slot]];                              \
        if (slot > 0 || first != second)                                                                          \
            sums[column][second] += entries[behind[slot]] * values[first * NODES + min(behind[slot], NODES - 1)]; \
    }
        EACH_MATRIX_ENTRY(ADD)
#undef ADD
        if (HAS_CONTACT && is_coupled) add_coupled<C>(cloth, node, vector, sums);
        UNROLLED(column, C)
            UNROLLED(axis, DIMENSION) product[column * SIZE + axis * NODES + node] = sums[column][axis];
    }
}

template <int C>
__device__ inline void dots(Cloth cloth, const double* a, const double* b, double (&sums)[C]) {
    UNROLLED(column, C) sums[column] = 0;
    EACH_ENTRY_OF_COLUMNS(at) sums[column] += a[at] * b[at];
    over_block<C>(cloth, sums);
}

struct Goal {
    double tolerance;
    int most_iterations;
    // Whether to stop where the matrix curves downwards, which leaves a direction of descent.
    bool descends;
    bool is_coupled;
};

template <int C>
__device__ __noinline__ Outcome conjugate(Cloth cloth, Goal goal) {
    const Vectors v = vectors_of<C>(cloth);
    double norms[C], targets[C] = {}, earlier[C] = {}, lengths[C];
    unsigned busy = (1 << C) - 1;
    for (int iteration = 0;; iteration++) {
        precondition<C>(cloth, busy, v.residual, v.work);
        dots<C>(cloth, v.residual, v.work, norms);
        UNROLLED(column, C) {
            if (!isfinite(norms[column])) return NOT_FINITE;
            if (iteration == 0) targets[column] = norms[column] * goal.tolerance * goal.tolerance;
            if (norms[column] <= targets[column]) busy &= ~(1 << column);
            lengths[column] = iteration > 0 && busy >> column & 1 ? norms[column] / earlier[column] : 0.0;
            earlier[column] = norms[column];
        }
        if (!busy || iteration == goal.most_iterations) return busy ? OUT_OF_ITERATIONS : CONVERGED;
        EACH_ENTRY_OF_COLUMNS(at)
            v.direction[at] = v.work[at] + (iteration > 0 ? lengths[column] * v.direction[at] : 0.0);
        multiply<C>(cloth, goal.is_coupled, v.direction, v.work);
        dots<C>(cloth, v.direction, v.work, lengths);
        if (goal.descends && !(lengths[0] > 0)) {
            if (iteration == 0)
                EACH_ENTRY_OF_COLUMNS(at) v.solution[at] = v.direction[at];
            return INDEFINITE;
        }
        UNROLLED(column, C) lengths[column] = busy >> column & 1 ? norms[column] / lengths[column] : 0.0;
        EACH_ENTRY_OF_COLUMNS(at) {
            v.solution[at] += lengths[column] * v.direction[at];
            v.residual[at] -= lengths[column] * v.work[at];
        }
    }
}

// For friction's true derivatives, which are not symmetric.
template <int C>
__device__ __noinline__ Outcome biconjugate(Cloth cloth, Goal goal) {
    const Vectors v = vectors_of<C>(cloth);
    double overlaps[C], targets[C], lengths[C], smoothing[C], sums[C];
    unsigned busy = (1 << C) - 1;
    const auto ratio = [&](int column, double above, double below) { return busy >> column & 1 ? above / below : 0.0; };
    precondition<C>(cloth, busy, v.residual, v.shadow);
    EACH_ENTRY_OF_COLUMNS(at) v.direction[at] = v.residual[at];
    dots<C>(cloth, v.residual, v.shadow, overlaps);
    UNROLLED(column, C) {
        targets[column] = overlaps[column] * goal.tolerance * goal.tolerance;
        if (overlaps[column] == 0) busy &= ~(1 << column);
    }
    for (int iteration = 0; iteration < goal.most_iterations; iteration++) {
        precondition<C>(cloth, busy, v.direction, v.work);
        multiply<C>(cloth, true, v.work, v.pushed);
        dots<C>(cloth, v.pushed, v.shadow, sums);
        UNROLLED(column, C) lengths[column] = ratio(column, overlaps[column], sums[column]);
        EACH_ENTRY_OF_COLUMNS(at) {
            v.solution[at] += lengths[column] * v.work[at];
            v.residual[at] -= lengths[column] * v.pushed[at];
        }
        precondition<C>(cloth, busy, v.residual, v.work);
        dots<C>(cloth, v.residual, v.work, sums);
        UNROLLED(column, C) {
            if (!isfinite(sums[column])) return NOT_FINITE;
            if (sums[column] <= targets[column]) busy &= ~(1 << column);
        }
        if (!busy) return CONVERGED;
        multiply<C>(cloth, true, v.work, v.product);
        dots<C>(cloth, v.product, v.residual, smoothing);
        dots<C>(cloth, v.product, v.product, sums);
        UNROLLED(column, C) smoothing[column] = ratio(column, smoothing[column], sums[column]);
        EACH_ENTRY_OF_COLUMNS(at) {
            v.solution[at] += smoothing[column] * v.work[at];
            v.residual[at] -= smoothing[column] * v.product[at];
        }
        dots<C>(cloth, v.residual, v.shadow, sums);
        UNROLLED(column, C) {
            lengths[column] = ratio(column, sums[column] * lengths[column], overlaps[column] * smoothing[column]);
            overlaps[column] = sums[column];
        }
        EACH_ENTRY_OF_COLUMNS(at) {
            v.direction[at] = v.residual[at] + lengths[column] * (v.direction[at] - smoothing[column] * v.pushed[at]);
        }
    }
    return OUT_OF_ITERATIONS;
}

// solution = matrix⁻¹ residual. Each column is scaled to a size of 1 meanwhile, to keep it in the factor's range of
// numbers.
template <int C>
__device__ __noinline__ Outcome solve(Cloth cloth, Goal goal) {
    const Vectors v = vectors_of<C>(cloth);
    double sizes[C] = {}, scales[C];
    EACH_ENTRY_OF_COLUMNS(at) sizes[column] = fmax(sizes[column], fabs(v.residual[at]));
    over_block<0>(cloth, sizes);
    UNROLLED(column, C) scales[column] = 1 / (sizes[column] = fmax(sizes[column], 1e-300));
    EACH_ENTRY_OF_COLUMNS(at) {
        v.residual[at] *= scales[column];
        v.solution[at] = 0;
    }
    const bool is_symmetric = !(HAS_CONTACT && goal.is_coupled) || goal.descends;
    const Outcome outcome = is_symmetric ? conjugate<C>(cloth, goal) : biconjugate<C>(cloth, goal);
    EACH_ENTRY_OF_COLUMNS(at) v.solution[at] *= outcome == NOT_FINITE ? NOT_A_NUMBER : sizes[column];
    return outcome;
}
