// Whole runs, forwards and backwards: `solver/forward.rs` and `adjoint.rs`.
//
// A block takes the next member from a queue, and works on it tick by tick. When its time is up it puts
// everything away, and the next launch goes on from there as if nothing had happened.

// What the blocks count together: the members that they have taken and finished, and the ticks.
enum { TAKEN, FINISHED, TICKS_DONE };

// How far a block has come. Each thread has a copy. It starts as zeros.
struct Progress {
    Search search;
    bool has_member;
    unsigned member;
    // Forwards, the ticks that are taken. Backwards, those that are left, and how many lead to the last state that was
    // computed again.
    int ticks, replayed;
};
static_assert(sizeof(Progress) <= PROGRESS_LEN * sizeof(double), "arrays.rs leaves this much room");

// What the kernel is given besides the tables. Most have a row for each member.
struct Buffers {
    const unsigned* header;
    const double *reals, *parameters, *initial, *forces;
    // Going backwards, `outputs` holds the seeds, and a member whose status is not 0 is left out.
    double *outputs, *statuses, *tapes, *parameter_gradients, *state_gradients, *force_gradients;

    __device__ Member member(size_t number) const {
        return {header,
                reals,
                reals + header[SCHEDULES] + number * header[SCHEDULE_STRIDE],
                parameters + number * (SCHEME - PARAMETERS),
                header[INITIAL_LEN] ? initial + number * header[INITIAL_LEN] : nullptr,
                header[FORCES_LEN] ? forces + number * header[FORCES_LEN] : nullptr};
    }
    __device__ double* outputs_of(size_t number) const {
        return outputs + number * (1 + header[TANGENTS]) * header[OUTPUTS];
    }
    __device__ double* tape_of(size_t number) const { return tapes + number * header[TAPE_STATES] * NEXT; }
};

// Multiplies `source` by the readout's matrices that are due after some `ticks`. Going backwards they are
// transposed, and add to the `target`.
__device__ __noinline__ void read_out(const Member& member, int ticks, const double* source, double* target) {
    const unsigned *header = member.header, *due = header + header[DUE];
    const bool is_backward = header[IS_BACKWARD];
    for (unsigned number = due[ticks]; number < due[ticks + 1]; number++) {
        // Its first row, how many it has, and its first output.
        const unsigned* reading = header + header[READINGS] + 3 * number;
        EACH(offset, (int)reading[1]) {
            // Its place in the target, and where its terms start.
            const unsigned* row = header + header[ROWS] + 2 * (reading[0] + offset);
            double sum = 0;
            for (unsigned term = row[1]; term < row[3]; term++) {
                sum += member.reals[header[WEIGHTS] + term] *
                       source[header[header[INDICES] + term] + (is_backward ? reading[2] : 0)];
            }
            if (is_backward)
                target[row[0]] += sum;
            else
                target[reading[2] + row[0]] = sum;
        }
        if (is_backward) __syncthreads();
    }
}

__device__ __noinline__ void load_member(Cloth cloth, const Member& member) {
    double* const values = cloth.values();
    fill(values, member.initial, NEXT);
    fill(values + NEXT, nullptr, PARAMETERS - NEXT);
    fill(values + PARAMETERS, member.parameters, SCHEME - PARAMETERS);
    fill(values + SCHEME, nullptr, SCHEME_LEN);
    fill(values + CONSTANTS, member.reals, LEN - CONSTANTS);
    for (unsigned number = 0; number < member.header[TANGENTS] + member.header[IS_BACKWARD]; number++) {
        fill(derivative_of(cloth, number), nullptr, LEN);
    }
    __syncthreads();
    if (!member.initial) value_rest(cloth);
    for (unsigned number = 0; number < member.header[TANGENTS]; number++) {
        double* const tangent = derivative_of(cloth, number);
        fill(tangent + PARAMETERS, member.direction(number), SCHEME - PARAMETERS);
        fill(tangent, member.direction(number) + (SCHEME - PARAMETERS), member.header[DIRECTION_STATE]);
        __syncthreads();
        if (!member.initial) tangent_rest(cloth, tangent);
    }
}

// A run that is taped starts its search afresh at each checkpoint, so that steps that are computed again are the same.
__device__ inline double advance_from_checkpoints(Cloth cloth, const Member& member, Search& search, int tick) {
    if (member.header[INTERVAL] > 0 && tick % member.header[INTERVAL] == 0) search.forget();
    return advance(cloth, member, search, tick, member.header[TANGENTS]);
}

// Reads the present state out and takes one tick. Returns the member's status.
__device__ inline double go_forwards(Cloth cloth, const Buffers& buffers, Progress& progress) {
    const Member member = buffers.member(progress.member);
    const int taken = progress.ticks++, stride = member.header[TAPE_STRIDE];
    double* const outputs = buffers.outputs_of(progress.member);
    read_out(member, taken, cloth.values(), outputs);
    for (unsigned number = 0; number < member.header[TANGENTS]; number++) {
        read_out(member, taken, derivative_of(cloth, number), outputs + (size_t)(1 + number) * member.header[OUTPUTS]);
    }
    if (stride > 0 && taken % stride == 0)
        fill(buffers.tape_of(progress.member) + (size_t)(taken / stride) * NEXT, cloth.values(), NEXT);
    if (taken == (int)member.header[TICKS]) return 0;
    return advance_from_checkpoints(cloth, member, progress.search, taken);
}

// Computes one state after a checkpoint again, or else takes the adjoint back by one tick. Returns the member's status.
__device__ inline double go_backwards(Cloth cloth, const Buffers& buffers, Progress& progress) {
    const size_t number = progress.member;
    const Member member = buffers.member(number);
    const int end = progress.ticks, stride = member.header[TAPE_STRIDE], first = max(end - 1, 0) / stride * stride;
    double *const adjoint = derivative_of(cloth, 0), *const replay = derivative_of(cloth, 1);
    const double* const checkpoint = buffers.tape_of(number) + (size_t)(first / stride) * NEXT;
    if (stride > 1 && progress.replayed < end - first) {
        if (progress.replayed == 0) {
            fill(cloth.values(), checkpoint, NEXT);
            fill(replay, checkpoint, NEXT);
            __syncthreads();
        }
        const int tick = first + progress.replayed++;
        const double status = advance_from_checkpoints(cloth, member, progress.search, tick);
        fill(replay + (size_t)progress.replayed * NEXT, cloth.values(), NEXT);
        return status;
    }
    read_out(member, end, buffers.outputs_of(number), adjoint);
    if (end == 0) {
        if (!member.initial) adjoint_rest(cloth, adjoint);
        fill(buffers.parameter_gradients + number * (SCHEME - PARAMETERS), adjoint + PARAMETERS, SCHEME - PARAMETERS);
        fill(buffers.state_gradients + number * member.header[INITIAL_LEN], adjoint, member.header[INITIAL_LEN]);
        return 0;
    }
    const double* const states = stride > 1 ? replay + (size_t)(end - 1 - first) * NEXT : checkpoint;
    double* const force_gradient = buffers.force_gradients + number * member.header[FORCES_LEN];
    if (!retreat(cloth, member, progress.search, end - 1, states, force_gradient)) return end;
    if (--progress.ticks == first) progress.replayed = 0;
    return GOES_ON;
}

// Takes the next member from the queue, and says whether there was one.
__device__ inline bool take_member(Cloth cloth, const Buffers& buffers, unsigned long long* counts,
                                   Progress& progress) {
    const double number = most_in_block(cloth, threadIdx.x == 0 ? (double)atomicAdd(counts + TAKEN, 1ULL) : 0.0);
    if (number >= buffers.header[MEMBERS]) return false;
    const bool is_backward = buffers.header[IS_BACKWARD];
    progress = {{}, true, (unsigned)number, is_backward ? (int)buffers.header[TICKS] : 0, 0};
    const size_t outputs = is_backward ? 0 : (size_t)(1 + buffers.header[TANGENTS]) * buffers.header[OUTPUTS];
    for (size_t index = threadIdx.x; index < outputs; index += THREADS)
        buffers.outputs_of(progress.member)[index] = NOT_A_NUMBER;
    load_member(cloth, buffers.member(progress.member));
    return true;
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    rollouts(const unsigned* tables, const unsigned* header, const double* reals, double* work,
             unsigned long long* counts, const double* parameters, const double* initial, const double* forces,
             double* outputs, double* statuses, double* tapes, double* parameter_gradients, double* state_gradients,
             double* force_gradients) {
    const long long start = clock64();
    const Cloth cloth = {tables, work + (size_t)blockIdx.x * header[BLOCK_LEN]};
    const Buffers buffers = {header,   reals, parameters,          initial,         forces,         outputs,
                             statuses, tapes, parameter_gradients, state_gradients, force_gradients};
    Progress progress = *reinterpret_cast<Progress*>(cloth.progress());
    if (threadIdx.x < WARPS) cloth.turns()[threadIdx.x] = 0;
    fill(shared + SUMS_LEN, cloth.kept(), SHARED_LEN - SUMS_LEN);
    __syncthreads();

    unsigned long long ticks = 0;
    while (progress.has_member || take_member(cloth, buffers, counts, progress)) {
        const int before = progress.ticks;
        double status = statuses[progress.member];
        if (status == 0)
            status =
                header[IS_BACKWARD] ? go_backwards(cloth, buffers, progress) : go_forwards(cloth, buffers, progress);
        ticks += progress.ticks != before;
        const bool is_time_up = __syncthreads_or(clock64() - start > header[SLICE]);
        if (status != GOES_ON) {
            progress.has_member = false;
            if (threadIdx.x == 0) {
                statuses[progress.member] = status;
                atomicAdd(counts + FINISHED, 1ULL);
            }
        }
        if (is_time_up) break;
    }
    if (progress.has_member) fill(cloth.kept(), shared + SUMS_LEN, SHARED_LEN - SUMS_LEN);
    if (threadIdx.x == 0) {
        *reinterpret_cast<Progress*>(cloth.progress()) = progress;
        atomicAdd(counts + TICKS_DONE, ticks);
    }
}
