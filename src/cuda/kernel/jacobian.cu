// The derivatives of contact's forces at a step's solution, by dual numbers: `solver/contact/jacobian.rs`.

#define EACH_PRESSED(candidate, node)                               \
    for (int turn = 0; turn < cloth.pressed_counts()[node]; turn++) \
        if (const Candidate candidate(cloth, node, cloth.pressed()[turn * NODES + node]); true)

// Where the memory has a pair's inputs: the new positions, those at which it would have stopped, and the present ones.
__device__ inline int input_field(int number) { return number == 0 ? NEXT : number == 1 ? STOPPED : 0; }
// The number of the input after those fields.
constexpr int FRICTION = 3;

// What the dual numbers' slopes are taken in. With a `tangent`, the first is along that. Otherwise the
// three are in x, y and z of one `site` in the field with the number `input`, or the first is in friction.
struct Seed {
    const double* tangent;
    int input, site;
};

// Minus the forces of the barrier and of friction on a pair's points.
__device__ __noinline__ Four<Dual> touch_gradient(Cloth cloth, const Pair& pair, Seed seed) {
    Four<Dual> inputs[3];
    UNROLLED(input, 3)
        UNROLLED(site, 4)
            UNROLLED(axis, 3) {
                const int place = input_field(input) + axis * POINTS + pair.points.at[site];
                Dual& value = inputs[input].at[site].at[axis] = cloth.values()[place];
                if (seed.tangent)
                    value.slopes[0] = seed.tangent[place];
                else
                    value.slopes[axis] = input == seed.input && site == seed.site;
            }
    const Setting setting(cloth, pair);
    const int parameter = pair.obstacle().parameter;
    Dual friction = setting.friction;
    if (parameter >= 0)
        friction.slopes[0] = seed.tangent ? seed.tangent[PARAMETERS + parameter] : seed.input == FRICTION;

    // A distance does not change as its closest points slide, so their weights can be held still.
    const Four<double> now = pair.gather(cloth.values());
    const Touch<double> began = pair.touch(pair.closest(now).region, now);
    const Touch<Dual> held = {{began.weights[0], began.weights[1], began.weights[2], began.weights[3]},
                              began.normal.as<Dual>()};
    const Touch<Dual> touch = pair.touch(pair.closest(pair.gather(cloth.values() + NEXT)).region, inputs[0]);
    const Dual force =
        damped_barrier(pair.depth(touch.along(inputs[0])), pair.depth(held.along(inputs[2])), setting.recovered).force;
    const Vector<Dual> slip = setting.slip(touch, inputs[0] - inputs[1]);
    const Vector<Dual> pull =
        (slip * (friction / smoothed_speed(slip)) - touch.normal) * (force * pair.weight(inputs[0]) * FIRMNESS);
    return {pull * touch.weights[0], pull * touch.weights[1], pull * touch.weights[2], pull * touch.weights[3]};
}

// Lists the pairs that press at the solution, and says whether there are any. Their rows get a symmetric stand-in
// for their derivatives, to be factorised. If the step `was_followed`, only those that pressed last are looked at.
__device__ __noinline__ bool linearise(Cloth cloth, bool was_followed) {
    bool is_touching = false;
    EACH(node, NODES) {
        uncouple(cloth, node);
        const int candidates = was_followed ? cloth.pressed_counts()[node] : count_candidates(cloth, node);
        int count = 0;
        for (int turn = 0; turn < candidates; turn++) {
            const int number = was_followed ? cloth.pressed()[turn * NODES + node] : turn;
            const Candidate candidate(cloth, node, number);
            const Pair& pair = candidate.pair;
            const Four<double> points = pair.gather(cloth.values() + NEXT);
            if (pair.plain_room(points, points) > 0) continue;
            const Closest closest = pair.closest(points);
            if (closest.distance >= pair.obstacle().clearance) continue;
            const Setting setting(cloth, pair);
            const Touch<double> touch = pair.touch(closest.region, points);
            const double depth = pair.depth(closest.distance),
                         before = pair.depth(pair.closest(pair.gather(cloth.values())).distance);
            const Point slip = setting.slip(touch, points - pair.gather(cloth.values() + STOPPED));
            const Estimate estimate = Estimate::at(setting, {touch, depth, before, pair.weight(points), slip}, depth);
            if (estimate.force <= 0) continue;
            candidate.link(cloth, touch.weights, estimate.stiffness(setting, pair));
            cloth.pressed()[count++ * NODES + node] = number;
        }
        cloth.pressed_counts()[node] = count;
        is_touching |= count > 0;
    }
    return __syncthreads_or(is_touching);
}

// Replaces the stand-in by the true derivatives in the unknowns, or by their transpose.
__device__ __noinline__ void couple_exactly(Cloth cloth, bool is_transposed) {
    EACH(node, NODES) {
        uncouple(cloth, node);
        EACH_PRESSED(candidate, node) {
            for (int other = 0; other < 4; other++) {
                if (candidate.pair.points.at[other] >= NODES) continue;
                const int input = is_transposed ? candidate.site : other,
                          output = is_transposed ? other : candidate.site;
                const Vector<Dual> pull = touch_gradient(cloth, candidate.pair, {nullptr, 0, input}).at[output];
                Stiffness block;
                UNROLLED(i, 3)
                    UNROLLED(j, 3) block.at[i][j] = is_transposed ? pull.at[j].slopes[i] : pull.at[i].slopes[j];
                candidate.couple(cloth, other, block, 1);
            }
        }
    }
}

// Adds to the gradient's tangent, as a term's tangent kernel does.
__device__ __noinline__ void add_contact_tangent(Cloth cloth, double* tangent) {
    EACH(node, NODES)
        EACH_PRESSED(candidate, node) {
            const Vector<Dual> pull = touch_gradient(cloth, candidate.pair, {tangent}).at[candidate.site];
            UNROLLED(axis, 3) tangent[GRADIENT + IN_FIELD] += pull.at[axis].slopes[0];
        }
}

// The adjoint of one of a pair's inputs.
__device__ inline Point pulled_back(Cloth cloth, const Pair& pair, const double* adjoint, int input, int site) {
    const Four<Dual> pulls = touch_gradient(cloth, pair, {nullptr, input, site});
    const Four<double> seeds = pair.gather(adjoint + GRADIENT);
    Point sum = {};
    UNROLLED(output, 4)
        UNROLLED(i, 3)
            UNROLLED(j, 3) sum.at[j] += seeds.at[output].at[i] * pulls.at[output].at[i].slopes[j];
    return sum;
}

// Whether this is the first of its pair's nodes, which answers for what the pair adds to an obstacle.
__device__ inline bool leads_pair(const Candidate& candidate) {
    return candidate.site == (candidate.pair.points.at[0] >= NODES);
}

// The transpose of `add_contact_tangent`, for the nodes, the obstacles' points and the coefficients of friction.
__device__ __noinline__ void add_contact_adjoint(Cloth cloth, double* adjoint) {
    EACH(node, NODES)
        EACH_PRESSED(candidate, node) {
            for (int input = 0; input < FRICTION; input++) {
                const Point sum = pulled_back(cloth, candidate.pair, adjoint, input, candidate.site);
                UNROLLED(axis, 3) adjoint[input_field(input) + IN_FIELD] += sum.at[axis];
            }
        }
    for (unsigned point = NODES; point < POINTS; point++) {
        for (int input = 0; input < FRICTION; input++) {
            Point sum = {};
            EACH(node, NODES)
                EACH_PRESSED(candidate, node) {
                    // A plane's point stands in three times, and only the first counts.
                    for (int site = 0; site < (candidate.pair.kind == PLANE ? 2 : 4) && leads_pair(candidate); site++) {
                        if (candidate.pair.points.at[site] == point)
                            sum = sum + pulled_back(cloth, candidate.pair, adjoint, input, site);
                    }
                }
            over_block<3>(cloth, sum.at);
            if (threadIdx.x == 0)
                UNROLLED(axis, 3) adjoint[input_field(input) + axis * POINTS + point] += sum.at[axis];
        }
    }
    for (unsigned surface = 0; surface != SURFACE_COUNT; surface++) {
        if (SURFACES[surface].parameter < 0) continue;
        double sum = 0;
        EACH(node, NODES)
            EACH_PRESSED(candidate, node) {
                if (candidate.pair.surface == surface && leads_pair(candidate))
                    sum += pulled_back(cloth, candidate.pair, adjoint, FRICTION, 0).at[0];
            }
        sum = sum_over_block(cloth, sum);
        if (threadIdx.x == 0) adjoint[PARAMETERS + SURFACES[surface].parameter] += sum;
    }
    __syncthreads();
}
