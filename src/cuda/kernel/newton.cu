// The loop of Newton's method: `solver/newton/search.rs` and `convergence.rs`. The iterate is the next state's
// coordinates.

// The iterate's gradient at a coordinate, as the last evaluation left it.
#define EVALUATED (cloth.is_free(index) ? cloth.values()[GRADIENT + IN_FIELD] : 0.0)

// The potential without contact, which is not finite unless its gradient is too. And that gradient's product with the
// correction.
struct Evaluation {
    double energy, slope;
};

__device__ __noinline__ Evaluation evaluate(Cloth cloth) {
    __syncthreads();
    value_terms(cloth);
    double sums[2] = {};
    const double energy = cloth.values()[ENERGY];
    EACH_COORDINATE(index) {
        const double entry = EVALUATED;
        sums[0] += entry * entry;
        sums[1] += entry * cloth.solution()[index];
    }
    over_block<2>(cloth, sums);
    return {energy + 0.0 * sums[0], sums[1]};
}

// Evaluates the iterate where it is, and notes that it has not moved.
__device__ __noinline__ double stay(Cloth cloth) {
    const double energy = evaluate(cloth).energy;
    EACH_COORDINATE(index) {
        cloth.smooth_gradient()[index] = EVALUATED;
        cloth.moved_from()[index] = cloth.values()[NEXT + IN_FIELD];
        cloth.moved()[index] = 0;
    }
    return energy;
}

// Puts the unknowns at a `length` of the correction from where the move began.
__device__ inline void move(Cloth cloth, double length) {
    EACH_COORDINATE(index) {
        if (cloth.is_free(index))
            cloth.values()[NEXT + IN_FIELD] = cloth.moved_from()[index] - length * cloth.solution()[index];
    }
}

// Takes the move that has just been evaluated, and learns from it.
__device__ inline void accept(Cloth cloth, Search& search, double length, double size) {
    search.leeway = search.bearable > 0 ? 0.0 : search.leeway - length * size;
    const int update = search.updates;
    double sums[2] = {};
    EACH_COORDINATE(index) {
        const double moved = -length * cloth.solution()[index], before = cloth.smooth_gradient()[index],
                     after = EVALUATED;
        cloth.moved()[index] = moved;
        cloth.smooth_gradient()[index] = after;
        if (update < corrections::MOST_UPDATES) {
            update_moved(cloth, update)[index] = moved;
            update_changed(cloth, update)[index] = after - before;
        }
        sums[0] += moved * (after - before);
        sums[1] += moved * before;
    }
    if (update == corrections::MOST_UPDATES) return;
    over_block<2>(cloth, sums);
    search.curvatures[update] = sums[0];
    search.updates += sums[0] > -corrections::LEAST_CURVATURE * sums[1];
    search.has_hessian &= search.updates < corrections::MOST_UPDATES;
}

// Moves by as much of the correction as lowers the `energy`, or by all if it `may_leap`, and returns that step length.
__device__ __noinline__ double search_line(Cloth cloth, Search& search, Correction correction, bool may_leap,
                                           double& energy) {
    using namespace line_search;
    const double descent = correction.descent;
    // The smooth part of the descent, and contact's curvature.
    double parts[] = {descent, 0};
    if (HAS_CONTACT && search.is_coupled) {
        parts[0] = 0;
        EACH(node, NODES) {
            double pushes[1][DIMENSION] = {};
            if (!may_leap) add_coupled<1>(cloth, node, cloth.solution(), pushes);
            UNROLLED(axis, DIMENSION) {
                parts[0] += cloth.smooth_gradient()[axis * NODES + node] * cloth.solution()[axis * NODES + node];
                parts[1] += pushes[0][axis] * cloth.solution()[axis * NODES + node];
            }
        }
        over_block<2>(cloth, parts);
    }
    EACH_COORDINATE(index) cloth.moved_from()[index] = cloth.values()[NEXT + IN_FIELD];
    double length = 1;
    for (int backtrack = 0; backtrack < newton::MOST_BACKTRACKS; backtrack++) {
        move(cloth, length);
        const Evaluation trial = evaluate(cloth);
        if (!isfinite(trial.energy)) {
            length *= RETREAT;
            continue;
        }
        const bool is_small = length * correction.size < SMALL_MOVE * PITCH;
        const double smooth_rise = is_small ? -0.5 * length * (parts[0] + trial.slope) : trial.energy - energy;
        const double rise = smooth_rise + length * (parts[0] - descent + 0.5 * length * parts[1]);
        if (may_leap || (descent > 0 && rise <= -SUFFICIENT_DECREASE * length * descent)) {
            accept(cloth, search, length, correction.size);
            energy = trial.energy;
            return length;
        }
        length *= fmin(fmax(0.5 * length * descent / (rise + length * descent), 0.1), 0.5);
    }
    move(cloth, 0);
    EACH_COORDINATE(index) cloth.moved()[index] = 0;
    __syncthreads();
    return 0;
}

struct Convergence {
    double rounding, first_size, progress_size;
    int progress_iteration;

    // Notes the `size` (m) of an iteration's correction, and gives the size at which the step has converged, or 0 if it
    // has stalled.
    __device__ double target(int iteration, double size, bool is_touching) {
        using namespace convergence;
        if (iteration == 0) first_size = fmin(size, PITCH);
        if (size < 0.5 * progress_size || !is_touching) progress_size = size, progress_iteration = iteration;
        if (!is_touching) return fmax(TOLERANCE * first_size, rounding);
        const double strict = TOLERANCE_IN_CONTACT * fmax(first_size, LEAST_FIRST * PITCH);
        const double loose = fmin(ldexp(strict, iteration - STRICT_ITERATIONS), LOOSEST * PITCH);
        return iteration <= progress_iteration + PATIENCE ? fmax(strict, IS_TOLERANCE_GIVEN ? 4 * rounding : loose)
                                                          : 0.0;
    }
};

// Iterates from an iterate that has been evaluated to this `energy`, and says whether that converged.
__device__ __noinline__ bool iterate_from_there(Cloth cloth, Search& search, Standing& standing, double energy,
                                                bool may_be_limp) {
    using namespace newton;
    double furthest = PITCH, last_size = UNLIMITED;
    EACH_COORDINATE(index)
        if (cloth.is_free(index)) furthest = fmax(furthest, fabs(cloth.moved_from()[index]));
    Convergence convergence = {16 * EPSILON * most_in_block(cloth, furthest), 0, UNLIMITED, 0};
    Iterate iterate = {true, 0, FORCE_TOLERANCE};
    if (HAS_CONTACT) standing = follow(cloth, iterate);
    int rises = 0, dead_ends = 0;
    search.began_fresh = !search.has_hessian;
    search.updates = 0;
    search.leeway = search.bearable = 0;
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        const bool is_touching = HAS_CONTACT && standing.is_touching, is_thorough = is_touching || search.is_limp;
        if (!is_touching && search.is_limp && iteration >= MOST_LIMP_ITERATIONS) return false;
        EACH_COORDINATE(index) {
            cloth.gradient()[index] =
                cloth.smooth_gradient()[index] + (is_touching && axis < 3 ? cloth.contact_gradient()[index] : 0.0);
        }
        const Correction correction =
            is_thorough ? find_thoroughly(cloth, search, is_touching, iteration > 0) : find_plainly(cloth, search);
        const double size = correction.size, target = convergence.target(iteration, size, is_touching);
        if (!correction.is_found || target == 0) return false;
        if (size > target) {
            const bool may_leap = is_thorough && size <= PITCH && (is_touching || rises < MOST_RISES);
            const double energy_before = energy, length = search_line(cloth, search, correction, may_leap, energy);
            // With a true Hessian and no way down, only rounding is left.
            if (length == 0 && search.is_fresh) return size <= ROUNDING_ONLY * PITCH && !standing.is_blocked;
            rises += energy > energy_before && !is_touching;
            search.is_limp |= may_be_limp && search.is_fresh && length < 1 && !is_touching;
            search.has_hessian &= !(length < 1 || size > SLOW * last_size);
        } else if (iteration > 0 || is_touching) {
            // Else the correction is all rounding, which would make a cloth at rest tremble.
            EACH_COORDINATE(index) cloth.values()[NEXT + IN_FIELD] -= cloth.solution()[index];
        }
        if (HAS_CONTACT) standing = follow(cloth, iterate);
        if (size <= target && standing.surprise <= target && !standing.is_blocked) {
            if (search.began_fresh) search.fresh_iterations = iteration, search.wasted_iterations = 0;
            search.wasted_iterations += max(iteration - search.fresh_iterations, 0);
            search.has_hessian = search.wasted_iterations < corrections::HESSIAN_COST && !is_thorough;
            search.is_limp &= iteration > EASY;
            return true;
        }
        if (size <= target) {
            dead_ends += standing.is_blocked;
            if (dead_ends > MOST_DEAD_ENDS) return false;
            energy = stay(cloth);
        }
        last_size = search.is_fresh ? UNLIMITED : size;
    }
    return false;
}

// Moves the unknowns from the prediction to the solution, and says whether it could.
__device__ __noinline__ bool minimise(Cloth cloth, Search& search, Standing& standing) {
    double* const values = cloth.values();
    double energy = stay(cloth);
    if (!isfinite(energy)) {
        // The prediction may make two crossings meet. The present state never does.
        EACH_COORDINATE(index)
            if (cloth.is_free(index)) values[NEXT + IN_FIELD] = values[IN_FIELD];
        energy = stay(cloth);
    }
    if (!isfinite(energy)) return false;
    EACH_COORDINATE(index) cloth.first_iterate()[index] = values[NEXT + IN_FIELD];
    if (iterate_from_there(cloth, search, standing, energy, true)) return true;
    if (!search.is_limp || standing.is_touching) return false;
    // Leaps have led astray. Moves that all lower the potential are slow, but sure.
    search.has_hessian = search.is_limp = false;
    __syncthreads();
    EACH_COORDINATE(index) values[NEXT + IN_FIELD] = cloth.first_iterate()[index];
    return iterate_from_there(cloth, search, standing, stay(cloth), false);
}
