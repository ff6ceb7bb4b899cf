// Newton's method on a step's potential, with conjugate gradients inside.

// The residual that Newton's corrections may leave.
constexpr double ROUGH = 0.01;
// Moves under this share of the pitch change the potential by too little to trust its rounding.
constexpr double SMALL_MOVE = 1e-4;
constexpr int MOST_NEWTON_ITERATIONS = 500;

// Gauss-Jordan on one node's block. One that is not positive definite gives way to its diagonal.
__device__ inline void invert_block(const Cloth& cloth, int node) {
    double block[DIMENSION][DIMENSION] = {}, diagonal[DIMENSION];
#define TAKE(number, first, second, distance)                                                             \
    if (distance == 0 && is_free(cloth, first * NODES + node) && is_free(cloth, second * NODES + node)) { \
        block[first][second] = cloth.matrix[number * NODES + node];                                       \
        block[second][first] = cloth.matrix[number * NODES + node];                                       \
    }
    EACH_DIAGONAL(TAKE)
#undef TAKE
#pragma unroll
    for (int i = 0; i < DIMENSION; i++) {
        if (block[i][i] == 0) block[i][i] = 1;
        diagonal[i] = fabs(block[i][i]);
    }
    bool is_definite = true;
#pragma unroll
    for (int k = 0; k < DIMENSION; k++) {
        is_definite = is_definite && block[k][k] > 0;
        const double scale = 1 / block[k][k];
        block[k][k] = 1;
#pragma unroll
        for (int j = 0; j < DIMENSION; j++) block[k][j] *= scale;
#pragma unroll
        for (int i = 0; i < DIMENSION; i++) {
            if (i == k) continue;
            const double weight = block[i][k];
            block[i][k] = 0;
#pragma unroll
            for (int j = 0; j < DIMENSION; j++) block[i][j] -= weight * block[k][j];
        }
    }
#pragma unroll
    for (int entry = 0; entry < DIMENSION * DIMENSION; entry++) {
        const int i = entry / DIMENSION, j = entry % DIMENSION;
        cloth.inverse[entry * NODES + node] = is_definite ? block[i][j] : i == j ? 1 / diagonal[i] : 0.0;
    }
}

__device__ __noinline__ void assemble(const Cloth& cloth) {
    fill(cloth.matrix, nullptr, DIAGONALS * NODES);
    hessian_terms(cloth);
    EACH(node, NODES) invert_block(cloth, node);
    __syncthreads();
}

// product = matrix × direction. Returns the curvature along the direction.
__device__ inline double multiply(const Cloth& cloth) {
    const double *matrix = cloth.matrix, *direction = cloth.direction;
    double curvature = 0;
    __syncthreads();
    EACH(node, NODES) {
        double sums[DIMENSION] = {};
#define ADD(number, first, second, distance)                                                          \
    if (node + distance < NODES)                                                                      \
        sums[first] += matrix[number * NODES + node] * direction[second * NODES + node + distance];   \
    if (node >= distance && (distance > 0 || first != second))                                        \
        sums[second] += matrix[number * NODES + node - distance] * direction[first * NODES + node - distance];
        EACH_DIAGONAL(ADD)
#undef ADD
#pragma unroll
        for (int i = 0; i < DIMENSION; i++) {
            const int index = i * NODES + node;
            cloth.product[index] = is_free(cloth, index) ? sums[i] : 0.0;
            curvature += cloth.product[index] * direction[index];
        }
    }
    return sum_over_block(curvature);
}

// product = inverse × residual. Returns the residual's squared norm by that measure.
__device__ inline double precondition(const Cloth& cloth) {
    EACH(node, NODES) {
#pragma unroll
        for (int i = 0; i < DIMENSION; i++) {
            double sum = 0;
#pragma unroll
            for (int j = 0; j < DIMENSION; j++) {
                sum += cloth.inverse[(i * DIMENSION + j) * NODES + node] * cloth.residual[j * NODES + node];
            }
            cloth.product[i * NODES + node] = sum;
        }
    }
    return dot(cloth.product, cloth.residual);
}

// solution = matrix⁻¹ × the free part of `field`, and whether it reached `tolerance`. A solve that
// `descends` stops where the matrix curves downwards, so that it gives a direction of descent.
__device__ __noinline__ bool solve(const Cloth& cloth, const double* field, double tolerance, bool descends) {
    EACH_COORDINATE(index) {
        cloth.residual[index] = is_free(cloth, index) ? field[index] : 0.0;
        cloth.solution[index] = cloth.direction[index] = 0;
    }
    double norm = precondition(cloth), share = 0;
    const double target = norm * tolerance * tolerance;
    for (int iteration = 0; iteration < 20 * SIZE && norm > target; iteration++) {
        EACH_COORDINATE(index) cloth.direction[index] = cloth.product[index] + share * cloth.direction[index];
        const double curvature = multiply(cloth);
        if (descends && !(curvature > 0)) {
            if (iteration == 0) EACH_COORDINATE(index) cloth.solution[index] = cloth.direction[index];
            break;
        }
        const double length = norm / curvature, earlier = norm;
        EACH_COORDINATE(index) {
            cloth.solution[index] += length * cloth.direction[index];
            cloth.residual[index] -= length * cloth.product[index];
        }
        norm = precondition(cloth);
        share = norm / earlier;
    }
    __syncthreads();
    return isfinite(norm) && norm <= target;
}

// Puts the unknowns at start - share × solution.
__device__ inline void move(const Cloth& cloth, double share) {
    EACH_COORDINATE(index) {
        if (is_free(cloth, index)) cloth.values[NEXT + index] = cloth.start[index] - share * cloth.solution[index];
    }
    __syncthreads();
}

// Starts from the coordinates at `field` in the values.
__device__ inline void start_from(const Cloth& cloth, int field) {
    EACH_COORDINATE(index) cloth.start[index] = is_free(cloth, index) ? cloth.values[field + index] : 0.0;
}

// The potential, or NaN if it or its gradient is not finite.
__device__ __noinline__ double evaluate(const Cloth& cloth) {
    fill(cloth.values + GRADIENT, nullptr, ENERGY + 1 - GRADIENT);
    value_terms(cloth);
    const double energy = cloth.values[ENERGY];
    return energy + 0.0 * (energy + dot(cloth.values + GRADIENT, cloth.values + GRADIENT));
}

// Moves by as much of the solution as lowers `energy`, and says whether any did.
__device__ inline bool search_line(const Cloth& cloth, double& energy, double size, double descent) {
    double share = 1;
    for (int trial = 0; trial < 40; trial++) {
        move(cloth, share);
        const double reached = evaluate(cloth), slope = dot(cloth.values + GRADIENT, cloth.solution);
        const double rise = share * size < SMALL_MOVE * PITCH ? -0.5 * share * (descent + slope) : reached - energy;
        if (isfinite(reached) && descent > 0 && rise <= -1e-4 * share * descent) {
            energy = reached;
            return true;
        }
        share *= isfinite(reached) ? fmin(fmax(0.5 * share * descent / (rise + share * descent), 0.1), 0.5) : 0.25;
    }
    move(cloth, 0);
    return false;
}

// Moves the unknowns from the prediction to a minimum, and says whether it could.
__device__ __noinline__ bool minimise(const Cloth& cloth) {
    double energy = evaluate(cloth), target = 0;
    if (!isfinite(energy)) {
        start_from(cloth, 0);
        EACH_COORDINATE(index) cloth.solution[index] = 0;
        move(cloth, 0);
        energy = evaluate(cloth);
    }
    for (int iteration = 0; iteration < MOST_NEWTON_ITERATIONS && isfinite(energy); iteration++) {
        start_from(cloth, NEXT);
        assemble(cloth);
        solve(cloth, cloth.values + GRADIENT, ROUGH, true);
        const double size = largest(cloth.solution), descent = dot(cloth.values + GRADIENT, cloth.solution);
        if (!isfinite(descent)) return false;
        if (iteration == 0) {
            const double rounding = 16 * 2.220446049250313e-16 * fmax(largest(cloth.start), PITCH);
            target = fmax(TOLERANCE * fmin(size, PITCH), rounding);
        }
        if (size <= target) {
            // A correction that is all rounding would make a cloth at rest tremble.
            if (iteration > 0) move(cloth, 1);
            return true;
        }
        // With a true Hessian and no way down, only rounding is left.
        if (!search_line(cloth, energy, size, descent)) return size <= 1e-7 * PITCH;
    }
    return false;
}
