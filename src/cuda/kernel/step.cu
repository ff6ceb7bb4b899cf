// One tick, forwards, with tangents and backwards: `solver/step.rs` and `ticking.rs`.

// A tick's inputs, as `add_schedules` in `packing.rs` lists them. The movers' and the obstacles' follow the pushes.
enum { TICK_SECONDS, TICK_EARLIER_SECONDS, TICK_IS_STATIC, TICK_FRAME, TICK_PUSHES };

// One member of a launch. `header` says where everything lies in itself and in `reals`.
struct Member {
    const unsigned* header;
    const double *reals, *schedule, *parameters, *initial, *forces;

    __device__ const double* inputs(int tick) const { return schedule + (size_t)tick * header[TICK_LEN]; }

    // A direction holds the parameters, and then the first state and the forces if any direction does.
    __device__ const double* direction(int number) const {
        const size_t length = (size_t)(SCHEME - PARAMETERS) + header[DIRECTION_STATE] + header[DIRECTION_FORCES];
        return reals + header[DIRECTIONS] + number * length;
    }
};

// The copy of the layout that holds a tangent, or the adjoint.
__device__ inline double* derivative_of(Cloth cloth, int number) {
    return cloth.work + WORK_LEN + (size_t)number * LEN;
}

// One step of a tick. It is the whole tick, unless contact has had that cut in halves.
struct Part {
    static constexpr int WHOLE = 1 << ticking::MOST_CUTS;
    const double* inputs;
    // Where it starts, out of `WHOLE`, and how often the tick has been halved to make it.
    int start, cuts;

    __device__ double share() const { return 1.0 / (1 << cuts); }
    __device__ double length() const { return inputs[TICK_SECONDS] * share(); }
    __device__ int end() const { return start + (WHOLE >> cuts); }

    // The longest part that can follow, which is the second half of something.
    __device__ Part next() const {
        Part part = {inputs, end(), cuts};
        while (part.start % (WHOLE >> (part.cuts - 1)) == 0) part.cuts--;
        return part;
    }
};

// Writes `Scheme::of` for a step from the present state.
__device__ inline void set_scheme(double* values, Part part, bool strikes) {
    const bool is_static = part.inputs[TICK_IS_STATIC] > 0;
    const double step = part.length(), per_step = 1 / step, planned = part.inputs[TICK_EARLIER_SECONDS];
    double* const scheme = values + SCHEME;
    UNROLLED(index, SCHEME_LEN) scheme[index] = 0;
    scheme[STEP] = step;
    scheme[RATE_GAIN] = per_step;
    scheme[TO_EARLIER_VELOCITY + 1] = 1;
    if (is_static || (planned == 0 && part.start == 0)) {
        scheme[FIRST_STEP] = step;
        scheme[VELOCITY_GAIN] = 2 * per_step;
        scheme[INERTIA_GAIN] = 2 * per_step * per_step;
        scheme[TO_VELOCITY] = is_static ? 0.0 : 2 * per_step;
    } else {
        const double earlier = values[CUT_LENGTH] > 0 ? values[CUT_LENGTH] : planned;
        const double ratio = step / earlier, share = step / (step + earlier), gain = (1 + share) * per_step;
        if (values[HAS_STRUCK] > 0) {
            scheme[VELOCITY_GAIN] = per_step;
            scheme[INERTIA_GAIN] = 2 * share * per_step * per_step;
            scheme[FORCE_AHEAD] = share - 1;
            scheme[TO_VELOCITY + 1] = gain;
            scheme[TO_VELOCITY + 2] = -share;
            scheme[TO_EARLIER_VELOCITY] = (1 - share) * per_step;
            scheme[TO_EARLIER_VELOCITY + 1] = share;
            scheme[SPEEDING] = ratio;
        } else {
            scheme[VELOCITY_GAIN] = scheme[RATE_GAIN] = scheme[TO_VELOCITY] = gain;
            scheme[INERTIA_GAIN] = gain * gain;
            scheme[BACK] = ratio * share / (1 + share);
            scheme[SHARE_AHEAD] = ratio;
            scheme[FORCE_AHEAD] = share;
            scheme[SPEEDING] = 0.5 * ratio;
        }
    }
    if (strikes) {
        scheme[TO_VELOCITY] = scheme[TO_VELOCITY + 2] = scheme[TO_EARLIER_VELOCITY] = 0;
        scheme[TO_VELOCITY + 1] = per_step;
        scheme[TO_EARLIER_VELOCITY + 1] = 1;
    }
}

// Clears what a step computes, and writes its frame of `forces`, if there is one. The barrier after it is the caller's.
__device__ inline void begin_step(double* memory, const double* forces, int frame_len, Part part) {
    const int frame = (int)part.inputs[TICK_FRAME];
    const double* const given = forces && frame >= 0 ? forces + (size_t)frame * frame_len : nullptr;
    fill(memory + NEXT, nullptr, ENERGY + 1 - NEXT);
    EACH(node, NODES)
        UNROLLED(axis, 3) memory[APPLIED + IN_FIELD] = given ? given[3 * node + axis] : 0.0;
    EACH(index, 3 * STEERED) {
        const double velocity = given && frame_len > 3 * NODES ? given[3 * NODES + index] : 0.0;
        memory[STEERING + index % 3 * STEERED + index / 3] = velocity * part.length();
    }
}

// Sets the step's inputs and runs what comes before the solve. A part of a tick gets its share of each mover's shift
// and turn.
__device__ __noinline__ void prepare(Cloth cloth, const Member& member, Search& search, Part part, bool strikes) {
    double* const values = cloth.values();
    const int pushes = member.header[PUSHES];
    const double *const pushing = part.inputs + TICK_PUSHES, *const moving = pushing + 3 * pushes;
    begin_step(values, member.forces, member.header[FRAME_LEN], part);
    for (int push = 0; push < pushes; push++) {
        const unsigned node = member.header[member.header[PUSHED_NODES] + push];
        if (node % THREADS == threadIdx.x)
            UNROLLED(axis, 3) values[APPLIED + IN_FIELD] += pushing[3 * push + axis];
    }
    const int count = member.header[TICK_LEN] - (moving - part.inputs) - 3 * SURFACE_COUNT;
    EACH(index, count) {
        const bool is_motion = MOVERS + index < GUST && index % MOVER_LEN < MOVER_LEN - 1;
        values[MOVERS + index] = moving[index] * (is_motion ? part.share() : 1.0);
    }
    EACH(index, 3 * SURFACE_COUNT) cloth.spins()[index] = moving[count + index];
    if (threadIdx.x == THREADS - 1) set_scheme(values, part, strikes);
    const double inertia = NODE_MASS / (part.length() * part.length());
    if (fabs(search.inertia / inertia - 1) > linear::NEW_INERTIA) search.has_hessian = false, search.shift = 0;
    search.inertia = inertia;
    __syncthreads();
    value_before(cloth);
}

// Computes the next state and leaves the present one in place, or says that it cannot.
__device__ __noinline__ bool solve_step(Cloth cloth, const Member& member, Search& search, Part part) {
    prepare(cloth, member, search, part, false);
    const bool is_static = part.inputs[TICK_IS_STATIC] > 0;
    if (is_static) search.has_hessian = search.is_limp = false;
    Standing standing = {};
    const bool is_solved = minimise(cloth, search, standing);
    __syncthreads();
    if (!is_solved) return false;
    if (HAS_CONTACT) {
        if (threadIdx.x == 0) {
            if (standing.strikes && !is_static) set_scheme(cloth.values(), part, true);
            cloth.values()[NEXT + HAS_STRUCK] = standing.strikes && !is_static;
            cloth.values()[NEXT + CUT_LENGTH] = part.cuts > 0 ? part.length() : 0.0;
        }
        __syncthreads();
    }
    value_after(cloth);
    return true;
}

// The same, after halving the `part` as often as it takes.
__device__ inline bool solve_or_cut(Cloth cloth, const Member& member, Search& search, Part& part) {
    while (!solve_step(cloth, member, search, part)) {
        if (!HAS_CONTACT || part.cuts == ticking::MOST_CUTS) return false;
        part.cuts++;
        // The way back takes these steps again, and must find the same.
        search.forget();
    }
    return true;
}

// Makes the next state the present one, in the values and in some `tangents`.
__device__ inline void commit(Cloth cloth, int tangents) {
    fill(cloth.values(), cloth.values() + NEXT, NEXT);
    for (int number = 0; number < tangents; number++)
        fill(derivative_of(cloth, number), derivative_of(cloth, number) + NEXT, NEXT);
    __syncthreads();
}

// Makes the matrix the true derivative of the step's equations, with a factor for it. Says whether it could.
__device__ __noinline__ bool differentiate(Cloth cloth, Search& search, bool is_backward) {
    true_hessian(cloth);
    search.is_coupled = HAS_CONTACT && linearise(cloth, !is_backward);
    if (!refresh(cloth, search, 0, linear::MOST_SHIFTS)) return false;
    if (HAS_CONTACT && search.is_coupled) couple_exactly(cloth, is_backward);
    return true;
}

__device__ inline Goal exact(const Search& search) {
    return {DERIVATIVE_TOLERANCE, 20 * SIZE, false, search.is_coupled};
}

// Moves the unknowns' tangents by -H⁻¹ times the gradient's, for `C` tangents from the `first` on, or as many as are
// left.
template <int C>
__device__ inline bool solve_tangents(Cloth cloth, const Search& search, int first, int tangents) {
    const Vectors v = vectors_of<C>(cloth);
    EACH_ENTRY_OF_COLUMNS(at) {
        v.residual[at] = first + column < tangents && cloth.is_free(index)
                             ? derivative_of(cloth, first + column)[GRADIENT + IN_FIELD]
                             : 0.0;
    }
    if (solve<C>(cloth, exact(search)) != CONVERGED) return false;
    EACH_ENTRY_OF_COLUMNS(at)
        if (first + column < tangents) derivative_of(cloth, first + column)[NEXT + IN_FIELD] -= v.solution[at];
    return true;
}

// After `solve_step`, carries the tangents to the next state.
__device__ __noinline__ bool advance_tangents(Cloth cloth, const Member& member, Search& search, Part part,
                                              int tangents) {
    for (int number = 0; number < tangents; number++) {
        const double* forces = member.direction(number) + (SCHEME - PARAMETERS) + member.header[DIRECTION_STATE];
        begin_step(derivative_of(cloth, number), member.header[DIRECTION_FORCES] ? forces : nullptr,
                   member.header[FRAME_LEN], part);
    }
    if (!differentiate(cloth, search, false)) return false;
    for (int number = 0; number < tangents; number++) {
        tangent_before(cloth, derivative_of(cloth, number));
        tangent_terms(cloth, derivative_of(cloth, number));
        if (HAS_CONTACT && search.is_coupled) add_contact_tangent(cloth, derivative_of(cloth, number));
    }
    for (int first = 0; first < tangents; first += COLUMNS) {
        const bool is_alone = first + 1 == tangents;
        if (!(is_alone ? solve_tangents<1>(cloth, search, first, tangents)
                       : solve_tangents<COLUMNS>(cloth, search, first, tangents)))
            return false;
    }
    __syncthreads();
    for (int number = 0; number < tangents; number++) tangent_after(cloth, derivative_of(cloth, number));
    return true;
}

// A member's *status* is 0, or the ticks up to the end of the step that failed. This is none yet.
constexpr double GOES_ON = -1;

// Makes the state after a tick the present one, with some `tangents`. Returns the member's status.
__device__ __noinline__ double advance(Cloth cloth, const Member& member, Search& search, int tick, int tangents) {
    for (Part part = {member.inputs(tick), 0, 0};; part = part.next()) {
        if (!solve_or_cut(cloth, member, search, part) ||
            (tangents > 0 && !advance_tangents(cloth, member, search, part, tangents))) {
            return tick + (double)part.end() / Part::WHOLE;
        }
        commit(cloth, tangents);
        if (!HAS_CONTACT || part.end() == Part::WHOLE) return GOES_ON;
    }
}

// Turns the adjoint of the state after a step into that of the state before it. `states` holds that state and then the
// other.
__device__ __noinline__ bool reverse(Cloth cloth, const Member& member, Search& search, Part part, const double* states,
                                     double* force_gradient) {
    double* const adjoint = derivative_of(cloth, 0);
    fill(cloth.values(), states, NEXT);
    fill(adjoint + NEXT, adjoint, NEXT);
    __syncthreads();
    fill(adjoint, nullptr, NEXT);
    fill(adjoint + 2 * NEXT, nullptr, PARAMETERS - 2 * NEXT);
    prepare(cloth, member, search, part, states[NEXT + HAS_STRUCK] > 0);
    fill(cloth.values() + NEXT, states + NEXT, DIMENSION * POINTS);
    __syncthreads();
    adjoint_after(cloth, adjoint);
    if (!differentiate(cloth, search, true)) return false;
    EACH_COORDINATE(index) cloth.residual()[index] = cloth.is_free(index) ? adjoint[NEXT + IN_FIELD] : 0.0;
    if (solve<1>(cloth, exact(search)) != CONVERGED) return false;
    EACH_COORDINATE(index) adjoint[GRADIENT + IN_FIELD] = -cloth.solution()[index];
    __syncthreads();
    if (HAS_CONTACT && search.is_coupled) add_contact_adjoint(cloth, adjoint);
    adjoint_terms(cloth, adjoint);
    adjoint_before(cloth, adjoint);
    const int frame = member.forces ? (int)part.inputs[TICK_FRAME] : -1, frame_len = member.header[FRAME_LEN];
    if (frame < 0) return true;
    double* const of_frame = force_gradient + (size_t)frame * frame_len;
    EACH(node, NODES)
        UNROLLED(axis, 3) of_frame[3 * node + axis] += adjoint[APPLIED + IN_FIELD];
    EACH(index, frame_len - 3 * NODES)
        of_frame[3 * NODES + index] += adjoint[STEERING + index % 3 * STEERED + index / 3] * part.length();
    return true;
}

// The same for a whole tick. One that was cut is taken again up to each of its parts, last first, since they are few.
__device__ inline bool retreat(Cloth cloth, const Member& member, Search& search, int tick, const double* states,
                               double* force_gradient) {
    const double* const inputs = member.inputs(tick);
    if (!HAS_CONTACT || states[NEXT + CUT_LENGTH] == 0)
        return reverse(cloth, member, search, {inputs, 0, 0}, states, force_gradient);
    for (int end = Part::WHOLE; end > 0;) {
        fill(cloth.values(), states, NEXT);
        __syncthreads();
        search.forget();
        Part part = {inputs, 0, 1};
        for (;; part = part.next()) {
            if (!solve_or_cut(cloth, member, search, part)) return false;
            if (part.end() >= end) break;
            commit(cloth, 0);
        }
        fill(cloth.part_states(), cloth.values(), 2 * NEXT);
        __syncthreads();
        if (!reverse(cloth, member, search, part, cloth.part_states(), force_gradient)) return false;
        end = part.start;
    }
    return true;
}
