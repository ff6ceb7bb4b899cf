// Newton's corrections, and the matrices that they come from: `solver/newton/corrections.rs` and
// `solver/linear/solver.rs`.
//
// The CPU's way out to a complete factor is missing, so conjugate gradients go on for longer.

// What the search knows besides its vectors. Each thread has a copy. It lasts from step to step, and starts as zeros.
struct Search {
    // A node's mass over the step squared (N/m), and what the last factorisation added to the diagonal.
    double inertia, shift;
    // How much further (m) the iterate may move before a thorough search needs a new Hessian.
    double leeway;
    // The limit on compression, or 0 while there is none.
    double bearable;
    // Those of the BFGS updates that are in use.
    double curvatures[corrections::MOST_UPDATES];
    int updates, fresh_iterations, wasted_iterations;
    bool has_hessian, is_fresh, began_fresh, is_limp, is_coupled, is_indefinite;

    // Drops all that was learnt from earlier steps.
    __device__ void forget() {
        has_hessian = is_limp = false;
        shift = 0;
    }
};

// A BFGS update's move, and the change of the gradient that it brought.
__device__ inline double* update_moved(Cloth cloth, int update) { return cloth.updates() + 2 * update * SIZE; }
__device__ inline double* update_changed(Cloth cloth, int update) { return update_moved(cloth, update) + SIZE; }

// Factorises the matrix with the first of some growing shifts, from `least` on, that serves. Says whether any did.
__device__ __noinline__ bool refresh(Cloth cloth, Search& search, double least, int most_shifts) {
    double shift = 0;
    for (int tries = 0; tries <= most_shifts; tries++) {
        search.shift = shift;
        if ((shift >= least || least < search.inertia) && factorise(cloth, shift, search.is_coupled)) return true;
        shift = tries == 0 ? search.inertia : shift * linear::SHIFT_GROWTH;
    }
    search.shift = 0;
    return false;
}

// A node's inertia over the stiffness that nine in ten of the positions have at most. That is found to 2%, by
// bisection.
__device__ __noinline__ double softness(Cloth cloth, double inertia) {
    double* const stiffnesses = cloth.product();
    double largest = inertia;
    EACH_COORDINATE(index)
        if (axis < 3) largest = fmax(largest, stiffnesses[index] = diagonal(cloth, index));
    double low = inertia, high = fmin(most_in_block(cloth, largest), UNLIMITED);
    while (high > 1.02 * low) {
        const double middle = sqrt(low * high);
        double stiffer = 0;
        EACH_COORDINATE(index) stiffer += axis < 3 && stiffnesses[index] > middle;
        (10 * sum_over_block(cloth, stiffer) > POSITIONS ? low : high) = middle;
    }
    return inertia / high;
}

// The Hessian with the membrane's stresses as the step began, or else as the last move foresaw them.
__device__ __noinline__ void assemble_with_stresses(Cloth cloth, bool is_foreseen, double bearable) {
    double* const values = cloth.values();
    EACH(node, POINTS)
        UNROLLED(axis, DIMENSION) {
            const int index = axis * NODES + node;
            const bool has_moved = is_foreseen && node < NODES && cloth.is_free(index);
            const double start = has_moved ? cloth.moved_from()[index] : values[(is_foreseen ? NEXT : 0) + IN_FIELD];
            values[MOVE_START + IN_FIELD] = start;
            values[MOVE_PROBE + IN_FIELD] = has_moved ? start + PROBE * cloth.moved()[index] : start;
        }
    if (threadIdx.x == 0) values[BEARABLE] = bearable > 0 ? bearable : UNLIMITED;
    __syncthreads();
    search_hessian(cloth);
    EACH(node, POINTS)
        UNROLLED(axis, DIMENSION) values[MOVE_PROBE + IN_FIELD] = 0;
}

// The correction that has been found, which is subtracted; its largest entry (m); and by how much it promises to lower
// the potential.
struct Correction {
    bool is_found;
    double size, descent;
};

// L-BFGS's two loops round the solve. The correction is left in the solver's solution.
__device__ __noinline__ Correction solve_with_updates(Cloth cloth, Search& search) {
    double *const residual = cloth.residual(), *const solution = cloth.solution(), weights[corrections::MOST_UPDATES];
    EACH_COORDINATE(index) residual[index] = cloth.gradient()[index];
    for (int update = search.updates - 1; update >= 0; update--) {
        weights[update] = dot(cloth, update_moved(cloth, update), residual) / search.curvatures[update];
        EACH_COORDINATE(index) residual[index] -= weights[update] * update_changed(cloth, update)[index];
    }
    const double tolerance = search.is_coupled ? linear::ROUGH_IN_CONTACT : linear::ROUGH;
    search.is_indefinite = solve<1>(cloth, {tolerance, MOST_ROUGH_ITERATIONS, true, search.is_coupled}) == INDEFINITE;
    for (int update = 0; update < search.updates; update++) {
        const double weight =
            weights[update] - dot(cloth, update_changed(cloth, update), solution) / search.curvatures[update];
        EACH_COORDINATE(index) solution[index] += weight * update_moved(cloth, update)[index];
    }
    double found[2] = {};
    EACH_COORDINATE(index) {
        found[0] += cloth.gradient()[index] * solution[index];
        found[1] = fmax(found[1], fabs(solution[index]));
    }
    over_block<1>(cloth, found);
    return {bool(isfinite(found[0])), found[1], found[0]};
}

__device__ inline Correction find_plainly(Cloth cloth, Search& search) {
    search.is_fresh = !search.has_hessian || search.is_coupled;
    search.has_hessian = true;
    if (search.is_fresh) {
        true_hessian(cloth);
        search.is_coupled = false;
        search.updates = 0;
        search.leeway = 0;
        if (!refresh(cloth, search, 0, linear::MOST_SHIFTS)) return {};
    }
    return solve_with_updates(cloth, search);
}

__device__ inline Correction find_thoroughly(Cloth cloth, Search& search, bool is_touching, bool is_foreseen) {
    using namespace corrections;
    bool is_due = (!search.has_hessian && !is_touching) || search.leeway <= 0;
    const bool is_coupled = search.is_coupled || is_touching;
    search.has_hessian = true;
    search.is_coupled = is_touching;
    while (true) {
        if (is_due) {
            assemble_with_stresses(cloth, is_foreseen, search.bearable);
            search.leeway = OUT_OF_DATE * PITCH * sqrt(softness(cloth, search.inertia));
        }
        search.is_fresh = is_due || is_coupled;
        if (search.is_fresh) search.updates = 0;
        const bool is_last_try = search.bearable > 0 && search.bearable <= SURELY_BEARABLE;
        const double least_shift = is_last_try ? search.shift / linear::SHIFT_GROWTH : 0.0;
        const bool has_factor =
            !search.is_fresh || refresh(cloth, search, least_shift, is_last_try ? linear::MOST_SHIFTS : 0);
        const Correction correction = has_factor ? solve_with_updates(cloth, search) : Correction{};
        if (is_last_try || (correction.is_found && !search.is_indefinite)) {
            search.bearable *= BEARABLE_RISE;
            return correction;
        }
        search.bearable = search.bearable > 0 ? fmax(search.bearable / BEARABLE_FALL, SURELY_BEARABLE) : FIRST_BEARABLE;
        is_due = true;
    }
}
