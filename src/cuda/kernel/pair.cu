// One pair of parts that may touch: `geometry/closest.rs`, `solver/collision/pair.rs` and `physics/contact.rs`.
//
// What has a scalar `S` works on numbers and on dual numbers.

// A value with its derivatives in three inputs.
struct Dual {
    double value, slopes[3];

    __device__ Dual(double value = 0) : value(value), slopes{} {}
};

// The result of a function with this `value`, and these derivatives in `a` and `b`.
__device__ inline Dual chained(double value, const Dual& a, double in_a, const Dual& b, double in_b) {
    Dual result(value);
    UNROLLED(i, 3) result.slopes[i] = in_a * a.slopes[i] + in_b * b.slopes[i];
    return result;
}

__device__ inline Dual operator+(const Dual& a, const Dual& b) { return chained(a.value + b.value, a, 1, b, 1); }
__device__ inline Dual operator-(const Dual& a, const Dual& b) { return chained(a.value - b.value, a, 1, b, -1); }
__device__ inline Dual operator*(const Dual& a, const Dual& b) {
    return chained(a.value * b.value, a, b.value, b, a.value);
}
__device__ inline Dual operator/(const Dual& a, const Dual& b) {
    const double inverse = 1 / b.value, ratio = a.value * inverse;
    return chained(ratio, a, inverse, b, -ratio * inverse);
}
__device__ inline Dual sqrt(const Dual& a) {
    const double root = sqrt(a.value);
    return chained(root, a, 0.5 / root, a, 0);
}
__device__ inline bool operator>(const Dual& a, double b) { return a.value > b; }

template <class S>
__device__ inline S at_least(S value, double least) {
    return value > least ? value : S(least);
}

template <class S>
struct Vector {
    S at[3];

    __device__ Vector operator+(const Vector& b) const { return {at[0] + b.at[0], at[1] + b.at[1], at[2] + b.at[2]}; }
    __device__ Vector operator-(const Vector& b) const { return {at[0] - b.at[0], at[1] - b.at[1], at[2] - b.at[2]}; }
    __device__ Vector operator*(const S& b) const { return {at[0] * b, at[1] * b, at[2] * b}; }
    __device__ S dot(const Vector& b) const { return at[0] * b.at[0] + at[1] * b.at[1] + at[2] * b.at[2]; }
    __device__ S norm_squared() const { return dot(*this); }
    __device__ S norm() const { return sqrt(norm_squared()); }
    __device__ Vector cross(const Vector& b) const {
        return {at[1] * b.at[2] - at[2] * b.at[1], at[2] * b.at[0] - at[0] * b.at[2],
                at[0] * b.at[1] - at[1] * b.at[0]};
    }
    template <class Other>
    __device__ Vector<Other> as() const {
        return {Other(at[0]), Other(at[1]), Other(at[2])};
    }
};
using Point = Vector<double>;

// A vector at each of a pair's points.
template <class S>
struct Four {
    Vector<S> at[4];

    __device__ Four operator-(const Four& b) const {
        return {at[0] - b.at[0], at[1] - b.at[1], at[2] - b.at[2], at[3] - b.at[3]};
    }
    __device__ Vector<S> combined(const S (&weights)[4]) const {
        return at[0] * weights[0] + at[1] * weights[1] + at[2] * weights[2] + at[3] * weights[3];
    }
};

// The shortest line between a pair's parts.
template <class S>
struct Touch {
    S weights[4];
    Vector<S> normal;

    __device__ S along(const Four<S>& vectors) const { return normal.dot(vectors.combined(weights)); }
};

// The line between two parts is `base + s first + t second`.
template <class S>
struct Frame {
    Vector<S> base, first, second;

    __device__ Vector<S> across(S s, S t) const { return first * s + second * t; }
};

// Where the closest (s, t) lies: at `from`, on the side that leaves there in a `direction`, or inside.
struct Region {
    enum { CORNER, SIDE, INSIDE } kind;
    double from[2], direction[2];

    template <class S>
    __device__ S share_along(const Frame<S>& frame) const {
        const Vector<S> along = frame.across(direction[0], direction[1]);
        return 0.0 - (frame.base + frame.across(from[0], from[1])).dot(along) / along.norm_squared();
    }

    template <class S>
    __device__ void place(const Frame<S>& frame, S& s, S& t) const {
        if (kind == INSIDE) {
            const Vector<S> normal = frame.first.cross(frame.second);
            const S scale = 1.0 / normal.norm_squared();
            s = frame.second.cross(frame.base).dot(normal) * scale;
            t = frame.base.cross(frame.first).dot(normal) * scale;
        } else {
            const S share = kind == SIDE ? share_along(frame) : S(0.0);
            s = share * direction[0] + from[0];
            t = share * direction[1] + from[1];
        }
    }
};

// Where a pair's closest points lie, and their distance (m).
struct Closest {
    Region region;
    double distance;
};

// How far each point of a pair's first part lies beyond each of the second, along some axis.
struct Leads {
    double at[4];

    __device__ double least() const { return fmin(fmin(at[0], at[1]), fmin(at[2], at[3])); }
};

// An obstacle as the cloth meets it. Its friction is the parameter with that number, unless that is -1.
struct Surface {
    double clearance, reach, normal[3], friction;
    int parameter;
};
__device__ const Surface SURFACES[] = {EACH_SURFACE{}};

// As `kind_number` in `contact.rs`.
enum { TRIANGLE, EDGES, PLANE };

// A part of the cloth and a part of an obstacle.
struct Pair {
    Row points;
    unsigned kind, surface;

    __device__ const Surface& obstacle() const { return SURFACES[surface]; }
    __device__ double reach() const { return obstacle().reach; }
    __device__ double core() const { return obstacle().clearance - reach(); }
    __device__ Point plane() const { return {obstacle().normal[0], obstacle().normal[1], obstacle().normal[2]}; }

    __device__ Four<double> gather(const double* field) const {
        Four<double> found;
        UNROLLED(site, 4)
            UNROLLED(axis, 3) found.at[site].at[axis] = field[axis * POINTS + points.at[site]];
        return found;
    }

    template <class S>
    __device__ S depth(S distance) const {
        return (obstacle().clearance - distance) / reach();
    }

    template <class S>
    __device__ Frame<S> frame(const Four<S>& p) const {
        if (kind == EDGES) return {p.at[0] - p.at[2], p.at[1] - p.at[0], p.at[2] - p.at[3]};
        return {p.at[0] - p.at[1], p.at[1] - p.at[2], p.at[1] - p.at[3]};
    }

    __device__ __noinline__ Closest closest(const Four<double>& p) const {
        const Region inside = {Region::INSIDE};
        if (kind == PLANE) return {inside, plane().dot(p.at[0] - p.at[1])};
        const Frame<double> f = frame(p);
        const auto square = [&](double s, double t) { return (f.base + f.across(s, t)).norm_squared(); };
        double s, t;
        inside.place(f, s, t);
        const bool is_flat =
            f.first.cross(f.second).norm_squared() <= 1e-12 * f.first.norm_squared() * f.second.norm_squared();
        const bool is_triangle = kind == TRIANGLE;
        if (!is_flat && s > 0 && t > 0 && (is_triangle ? s + t < 1 : s < 1 && t < 1))
            return {inside, sqrt(square(s, t))};
        const Region sides[] = {{Region::SIDE, {0, 0}, {1, 0}},
                                {Region::SIDE, {0, 0}, {0, 1}},
                                {Region::SIDE, {1, 0}, {is_triangle ? -1.0 : 0.0, 1}},
                                {Region::SIDE, {0, 1}, {1, 0}}};
        const bool is_beyond[] = {t <= 0, s <= 0, is_triangle ? s + t >= 1 : s >= 1, t >= 1};
        Closest best = {{Region::CORNER}, UNLIMITED};
        UNROLLED(number, 4) {
            if ((number == 3 && is_triangle) || !(is_beyond[number] || is_flat)) continue;
            const Region& side = sides[number];
            const double unclamped = side.share_along(f), share = unclamped >= 1  ? 1.0
                                                                  : unclamped > 0 ? unclamped
                                                                                  : 0.0;
            const Region corner = {
                Region::CORNER, {side.from[0] + share * side.direction[0], side.from[1] + share * side.direction[1]}};
            const double reached = square(corner.from[0], corner.from[1]);
            if (reached < best.distance) best = {share > 0 && share < 1 ? side : corner, reached};
        }
        return {best.region, sqrt(best.distance)};
    }

    template <class S>
    __device__ Touch<S> touch(const Region& region, const Four<S>& p) const {
        if (kind == PLANE) return {{1.0, -1.0, 0.0, 0.0}, plane().as<S>()};
        S s, t;
        region.place(frame(p), s, t);
        Touch<S> found = kind == TRIANGLE ? Touch<S>{{1.0, s + t - 1.0, 0.0 - s, 0.0 - t}}
                                          : Touch<S>{{1.0 - s, s, t - 1.0, 0.0 - t}};
        const Vector<S> line = p.combined(found.weights);
        found.normal = line * (1.0 / line.norm());
        return found;
    }

    // The share of the barrier's force that it carries.
    template <class S>
    __device__ S weight(const Four<S>& p) const {
        if (kind != EDGES || points.at[2] == points.at[3]) return 1.0;
        const Vector<S> first = p.at[1] - p.at[0], second = p.at[3] - p.at[2];
        const S sine_squared = first.cross(second).norm_squared() / (first.norm_squared() * second.norm_squared());
        const S fading = at_least(1.0 - sine_squared / contact::PARALLEL, 0);
        return 1.0 - fading * fading;
    }

    __device__ Leads leads(const Point& axis, const Four<double>& p) const {
        const double a = axis.dot(p.at[0]), b = axis.dot(p.at[1]), c = axis.dot(p.at[2]), d = axis.dot(p.at[3]);
        return kind == EDGES ? Leads{{a - c, a - d, b - c, b - d}} : Leads{{a - b, a - c, a - d, a - d}};
    }

    // The room (m) that the line between the parts' centres shows it to have at least, on the way from `start` to
    // `end`.
    __device__ double plain_room(const Four<double>& start, const Four<double>& end) const {
        const Point centres = kind == EDGES ? end.at[0] + end.at[1] - end.at[2] - end.at[3]
                                            : end.at[0] * 3.0 - end.at[1] - end.at[2] - end.at[3];
        const Point axis = kind == PLANE ? plane() : centres * (1 / centres.norm());
        return leads(axis, start).least() > core() ? 0.5 * (leads(axis, end).least() - obstacle().clearance) : 0.0;
    }

    // Says whether it hits on the way from `start` to `end`, and then gives its line as it does.
    __device__ __noinline__ bool hits(const Four<double>& start, const Four<double>& end, Touch<double>& hit) const {
        const Four<double> moves = end - start;
        double share = 0, least = 0;
        for (int advance = 0; advance < pair::MOST_ADVANCES; advance++) {
            Four<double> p;
            UNROLLED(site, 4) p.at[site] = start.at[site] + moves.at[site] * share;
            const Closest found = closest(p);
            const double gap = found.distance - core();
            hit = touch(found.region, p);
            if (advance == 0) least = pair::HIT * fmin(gap, reach());
            if (gap <= least) break;
            const Leads ahead = leads(hit.normal, p), rates = leads(hit.normal, moves);
            double further = 1;
            UNROLLED(i, 4)
                if (rates.at[i] < 0) further = fmin(further, (core() + 0.5 * least - ahead.at[i]) / rates.at[i]);
            share += fmax(further, 0.0);
            if (share >= 1) return false;
        }
        return true;
    }

    // Says whether one part can rock on the other in the first or the second `way`, and then gives the
    // weights whose sum with the points' normal moves is the angle (rad).
    __device__ bool rocks(const Region& region, const Four<double>& p, int way, double (&weights)[4]) const {
        if (kind == PLANE || region.kind == Region::CORNER || (region.kind == Region::SIDE && way == 1)) return false;
        const Frame<double> f = frame(p);
        double s = way == 0 ? 1.0 : -f.first.dot(f.second) / f.first.norm_squared(), t = way;
        if (region.kind == Region::SIDE) s = region.direction[0], t = region.direction[1];
        const double length = f.across(s, t).norm(), of_triangle[] = {0, s + t, -s, -t}, of_edges[] = {-s, s, t, -t};
        UNROLLED(site, 4) weights[site] = (kind == TRIANGLE ? of_triangle[site] : of_edges[site]) / length;
        return true;
    }
};

template <class S>
struct Barrier {
    S force, slope;
};

template <class S>
__device__ inline Barrier<S> barrier(S any_depth) {
    const S depth = at_least(any_depth, 0), ratio = depth / (1.0 - depth);
    return {ratio * depth * (ratio + 3.0), ratio * ((ratio + 3.0) * ratio + 3.0) * 2.0};
}

template <class S>
__device__ inline Barrier<S> damped_barrier(S depth, S before, double recovered) {
    const Barrier<S> plain = barrier(depth);
    const S factor = (depth - at_least(before, contact::CLEAR)) / recovered + 1.0;
    return factor > 0 ? Barrier<S>{plain.force * factor, plain.slope * factor + plain.force / recovered}
                      : Barrier<S>{0.0, 0.0};
}

template <class S>
__device__ inline Vector<S> tangential(const Vector<S>& vector, const Vector<S>& normal) {
    return vector - normal * normal.dot(vector);
}

template <class S>
__device__ inline S smoothed_speed(const Vector<S>& slip) {
    return sqrt(slip.norm_squared() + contact::CREEP * contact::CREEP);
}
