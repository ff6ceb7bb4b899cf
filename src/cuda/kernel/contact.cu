// Contact with obstacles through Newton's iterations: `solver/contact/estimate.rs` and `tracker.rs`.
//
// Each node has a fixed list of *candidates*, the pairs that it is in. It follows them all by itself, as
// the pair's other nodes do too, and keeps only its own share of the result. So no two threads add to one place.

// What contact reads from a step's memory, for one pair.
struct Setting {
    double length, gain, inertia, recovered, friction;
    Point spin;

    __device__ Setting(Cloth cloth, const Pair& pair) {
        const double* const values = cloth.values();
        const Surface& surface = pair.obstacle();
        length = values[SCHEME + STEP];
        gain = values[SCHEME + VELOCITY_GAIN];
        inertia = NODE_MASS * values[SCHEME + INERTIA_GAIN];
        recovered = contact::RECOVERY * length / pair.reach();
        friction = surface.parameter < 0 ? surface.friction : values[PARAMETERS + surface.parameter];
        UNROLLED(axis, 3) spin.at[axis] = cloth.spins()[3 * pair.surface + axis];
    }

    // The pair's velocity (m/s) along its surfaces, given that of the line between its parts.
    template <class S>
    __device__ Vector<S> slip_at(const Touch<S>& touch, const Vector<S>& velocity) const {
        return tangential(velocity, touch.normal) - spin.as<S>().cross(touch.normal);
    }

    // The same, given how far each point is from having stopped.
    template <class S>
    __device__ Vector<S> slip(const Touch<S>& touch, const Four<S>& unstopped) const {
        return slip_at(touch, unstopped.combined(touch.weights) * gain);
    }
};

// What a pair is expected to carry: its force along the normal (N), and minus friction's over its limit.
struct Load {
    double force;
    Point mobilised;
};

// A pair at an iterate.
struct Place {
    Touch<double> touch;
    double depth, before, weight;
    Point slip;

    __device__ Barrier<double> barrier_at(const Setting& setting, double any_depth) const {
        const Barrier<double> unit = damped_barrier(any_depth, before, setting.recovered);
        return {unit.force * weight * FIRMNESS, unit.slope * weight * FIRMNESS};
    }
};

struct Stiffness {
    double at[3][3];
};

struct Estimate {
    Touch<double> touch;
    double depth, force, slope, limit, slowness;
    Point mobilised, foreseen;

    // The plain tangents, with the barrier at this depth.
    __device__ static Estimate at(const Setting& setting, const Place& place, double depth) {
        const Barrier<double> found = place.barrier_at(setting, depth);
        const double slowness = 1 / smoothed_speed(place.slip);
        const Point mobilised = place.slip * slowness;
        return {place.touch, depth,     found.force, found.slope, setting.friction * found.force,
                slowness,    mobilised, mobilised};
    }

    // Takes the barrier where it meets a node's inertia, and says whether the pair presses.
    __device__ bool renew(const Setting& setting, const Pair& pair, const Place& place, const Load& load) {
        const double inertia = estimate::INERTIA_SHARE * setting.inertia * pair.reach();
        const double least = fmax(place.before - setting.recovered, 0.0);
        const double wanted = load.force + inertia * place.depth, most = wanted / inertia;
        if (most <= least || place.weight <= 0) return false;
        double met = fmin(place.depth < 1 ? fmax(place.depth, least) : 0.5 + 0.5 * least, most);
        for (int iteration = 0; iteration < estimate::MOST_ITERATIONS; iteration++) {
            const Barrier<double> found = place.barrier_at(setting, met);
            const double change = (wanted - found.force - inertia * met) / (found.slope + inertia);
            met = fmin(fmin(met + change, 0.5 + 0.5 * met), most);
            if (fabs(change) <= estimate::CLOSE * fmin(met - least, 1 - met)) break;
        }
        const Point along = tangential(load.mobilised, place.touch.normal);
        *this = at(setting, place, met);
        foreseen = along * (1 / fmax(along.norm(), 1.0));
        return true;
    }

    __device__ double force_at(double any_depth) const { return force + slope * (any_depth - depth); }

    __device__ Load load(const Setting& setting, const Pair& pair, const Four<double>& points,
                         const Four<double>& unstopped) const {
        const Point change = setting.slip(touch, unstopped) * slowness - mobilised;
        const Point turning = (mobilised * foreseen.dot(change) + foreseen * mobilised.dot(change)) * 0.5;
        return {force_at(pair.depth(touch.along(points))), mobilised + change - turning};
    }

    __device__ Point gradient(const Load& load) const { return load.mobilised * limit - touch.normal * load.force; }

    __device__ Stiffness stiffness(const Setting& setting, const Pair& pair) const {
        const double sticking = limit * setting.gain * slowness, pressing = slope / pair.reach() - sticking;
        Stiffness found;
        UNROLLED(i, 3)
            UNROLLED(j, 3) {
                const double turning = 0.5 * (mobilised.at[i] * foreseen.at[j] + mobilised.at[j] * foreseen.at[i]);
                found.at[i][j] = ((i == j) - turning) * sticking + touch.normal.at[i] * touch.normal.at[j] * pressing;
            }
        return found;
    }
};
static_assert(sizeof(Estimate) == ESTIMATE_LEN * sizeof(double), "arrays.rs leaves this much room for each");

// In place of the travel at which a candidate may next touch, while it presses and has an estimate.
constexpr double PRESSES = -1;

// One of a node's candidates.
struct Candidate {
    Pair pair;
    // The node, its place among the pair's points, and its place in the arrays that have all candidates.
    int node, site, index;

    __device__ Candidate(Cloth cloth, int node, int number) : node(node), index(number * NODES + node) {
        const Row row = cloth.row(CANDIDATES, index);
        pair = {cloth.row(PAIRS, row.at[0]), row.at[1], row.at[2]};
        site = row.at[3];
    }

    // Adds a block that joins the node to one of the pair's points, unless either is held.
    __device__ void couple(Cloth cloth, int other_site, const Stiffness& block, double weight) const {
        const unsigned other = pair.points.at[other_site];
        if (other >= NODES || !cloth.is_free(other) || !cloth.is_free(node)) return;
        int place = 0;
        while (cloth.table(RINGS + place * NODES + node) != other) place++;
        double* const entries = cloth.coupled() + 9 * place * NODES + node;
        double sums[9];
        UNROLLED(entry, 9) sums[entry] = entries[entry * NODES] + weight * block.at[entry / 3][entry % 3];
        UNROLLED(entry, 9) entries[entry * NODES] = sums[entry];
    }

    // Adds a stiffness in the line with these `weights`.
    __device__ __noinline__ void link(Cloth cloth, const double (&weights)[4], const Stiffness& stiffness) const {
        for (int other = 0; other < 4; other++) couple(cloth, other, stiffness, weights[site] * weights[other]);
    }
};

__device__ inline int count_candidates(Cloth cloth, int node) { return cloth.table(CANDIDATE_COUNTS + node); }

// Clears a node's rows. They are zero already unless something pressed on it.
__device__ inline void uncouple(Cloth cloth, int node) {
    if (cloth.pressed_counts()[node] > 0)
        UNROLLED(entry, 9 * RING) cloth.coupled()[entry * NODES + node] = 0;
}

// How contact stands at an iterate.
struct Standing {
    bool is_blocked, is_touching, strikes;
    double surprise;
};

// Where the search for a step's solution is.
struct Iterate {
    bool is_first;
    // The sum over its iterations of the longest move (m), and the share by which a force may change without surprise.
    double travelled, tolerance;
};

// Estimates one pair's force anew, adds the node's share to `gradient`, and says whether the pair presses.
__device__ __noinline__ bool revise(Cloth cloth, const Candidate& candidate, Iterate iterate, Standing& standing,
                                    Point& gradient) {
    const Pair& pair = candidate.pair;
    const double* const values = cloth.values();
    const Four<double> now = pair.gather(values), points = pair.gather(values + NEXT);
    double& wakes_at = cloth.wakes_at()[candidate.index];
    const bool pressed = !iterate.is_first && wakes_at == PRESSES;
    const double plain_room = pair.plain_room(now, points);
    wakes_at = iterate.travelled + fmax(plain_room, 0.0);
    if (!pressed && plain_room > tracker::ROOM * PITCH) return false;

    const Closest closest = pair.closest(points);
    Touch<double> touch = pair.touch(closest.region, points), hit;
    const bool is_clear = closest.distance > pair.core() && pair.leads(touch.normal, now).least() > pair.core();
    const bool is_blocked = !is_clear && pair.hits(now, points, hit);
    wakes_at = iterate.travelled;
    if (is_blocked) {
        standing.is_blocked = true;
        touch = hit;
    } else if (!pressed && pair.depth(closest.distance) <= (iterate.is_first ? tracker::LIFTED : 0.0)) {
        if (is_clear) wakes_at += 0.5 * (closest.distance - pair.obstacle().clearance);
        return false;
    }

    const Setting setting(cloth, pair);
    const Four<double> unstopped = points - pair.gather(values + STOPPED), velocities = pair.gather(values + VELOCITY);
    const double distance = touch.along(points), before = pair.depth(pair.closest(now).distance);
    const Place place = {touch, pair.depth(distance), before, is_blocked ? 1.0 : pair.weight(points),
                         setting.slip(touch, unstopped)};
    Estimate& kept = reinterpret_cast<Estimate*>(cloth.estimates())[candidate.index];
    Load load = {};
    Point foreseen = {};
    if (pressed) {
        load = kept.load(setting, pair, points, unstopped);
        foreseen = kept.gradient(load);
    } else if (iterate.is_first && before > 0) {
        const Point slip = setting.slip_at(touch, velocities.combined(touch.weights));
        load = {place.weight * FIRMNESS * barrier(before).force, slip * (1 / smoothed_speed(slip))};
    }
    Estimate found;
    const bool presses = found.renew(setting, pair, place, load);
    const Point pull = presses ? found.gradient({found.force_at(place.depth), found.mobilised}) : Point{};
    standing.surprise =
        fmax(standing.surprise, ((pull - foreseen).norm() - iterate.tolerance * pull.norm()) / setting.inertia);
    if (!presses) return false;

    kept = found;
    wakes_at = PRESSES;
    standing.strikes |=
        fmin((distance - touch.along(now)) / setting.length, touch.along(velocities)) < -tracker::STRIKE;
    gradient = gradient + pull * touch.weights[candidate.site];
    candidate.link(cloth, touch.weights, found.stiffness(setting, pair));
    // Cloth on something round resists rocking, with this moment for each radian.
    const double rocking = found.force * distance;
    if (!is_blocked && distance > tracker::ROUND * pair.reach() &&
        rocking > tracker::ROCKING * setting.inertia * PITCH * PITCH) {
        Stiffness stiffness;
        double weights[4];
        UNROLLED(i, 3)
            UNROLLED(j, 3) stiffness.at[i][j] = touch.normal.at[i] * touch.normal.at[j] * rocking;
        for (int way = 0; way < 2 && pair.rocks(closest.region, points, way, weights); way++)
            candidate.link(cloth, weights, stiffness);
    }
    return true;
}

// Takes the iterate that is in the memory. It leaves contact's gradient, its rows of the matrix, and each node's pairs
// that press.
__device__ __noinline__ Standing follow(Cloth cloth, Iterate& iterate) {
    double furthest = 0;
    EACH(node, NODES) {
        Point move;
        UNROLLED(axis, 3) {
            const double position = cloth.values()[NEXT + IN_FIELD];
            move.at[axis] = position - cloth.followed()[axis * NODES + node];
            cloth.followed()[axis * NODES + node] = position;
        }
        furthest = fmax(furthest, move.norm());
    }
    furthest = most_in_block(cloth, furthest);
    iterate.travelled = iterate.is_first ? 0.0 : iterate.travelled + furthest;
    Standing own = {};
    EACH(node, NODES) {
        uncouple(cloth, node);
        Point gradient = {};
        int count = 0;
        for (int number = 0; number < count_candidates(cloth, node); number++) {
            const bool is_awake = iterate.is_first || cloth.wakes_at()[number * NODES + node] <= iterate.travelled;
            if (is_awake && revise(cloth, Candidate(cloth, node, number), iterate, own, gradient)) {
                cloth.pressed()[count++ * NODES + node] = number;
            }
        }
        cloth.pressed_counts()[node] = count;
        own.is_touching |= count > 0;
        UNROLLED(axis, 3) cloth.contact_gradient()[axis * NODES + node] = cloth.is_free(node) ? gradient.at[axis] : 0.0;
    }
    iterate.is_first = false;
    double all[] = {(double)own.is_blocked, (double)own.is_touching, (double)own.strikes, own.surprise};
    over_block<0>(cloth, all);
    return {all[0] > 0, all[1] > 0, all[2] > 0, all[3]};
}
