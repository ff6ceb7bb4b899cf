// Runs the CUDA text on the host: program BLOCKS THREADS SHARED_BYTES FILE...
// Each file is one of the kernel's buffers, and is written back afterwards. It prints the
// barriers of blocks, the barriers of warps, and the atomics.
//
// A thread is a fiber, which runs until it has to wait. ThreadSanitizer takes each fiber for a
// thread, and is told of no order between them but that of the barriers.

#include <ucontext.h>

#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define IF_RACES(statement) statement
extern "C" const char* __tsan_default_options() { return "halt_on_error=1"; }
#else
#define IF_RACES(statement)
#endif

#define __device__
#define __global__
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(threads, blocks)
#define __shared__
// For the shim's own bookkeeping.
#define UNCHECKED __attribute__((noinline, no_sanitize("address", "thread"))) static

constexpr unsigned MOST_THREADS = 1024, LANES = 32;
constexpr size_t STACK_BYTES = 1 << 18, MOST_SHARED = 1 << 15;

struct Gate {
    unsigned long passed, arrived;
    // What the threads bring along, and what the sanitizer orders them by. Successive barriers take turns.
    double brought[2][LANES];
    bool any[2];
    char order[2];
};

struct Fiber {
    void *place[5], *sanitized;
    // It can go on once this many have `passed` the barrier that it waits at.
    const Gate* barrier;
    unsigned long awaited;
    bool is_done;
};

static Gate of_block, of_warps[MOST_THREADS / LANES], of_shuffles[MOST_THREADS / LANES];
// The last is the host.
static Fiber fibers[MOST_THREADS + 1];
static unsigned running, thread_count, block_number;
static unsigned long barriers, warp_barriers, atomics;

UNCHECKED void jump_to(unsigned fiber) {
    running = fiber;
    IF_RACES(__tsan_switch_to_fiber(fibers[fiber].sanitized, __tsan_switch_to_fiber_no_sync));
    __builtin_longjmp(fibers[fiber].place, 1);
}

// Lets the next fiber run that can, and returns when it is this one's turn again. The host's comes when all are done.
UNCHECKED void give_way() {
    unsigned next = MOST_THREADS, done = 0;
    for (unsigned turn = 1; turn <= thread_count && next == MOST_THREADS; turn++) {
        const Fiber& fiber = fibers[(running + turn) % thread_count];
        done += fiber.is_done;
        if (!fiber.is_done && (!fiber.barrier || fiber.barrier->passed >= fiber.awaited)) next = &fiber - fibers;
    }
    if (next == MOST_THREADS && done < thread_count) {
        std::fputs("the threads wait at different barriers\n", stderr);
        std::abort();
    }
    if (__builtin_setjmp(fibers[running].place) == 0) jump_to(next);
}

// Waits until `count` threads have come.
UNCHECKED void wait_at(Gate& barrier, unsigned count, bool orders_memory) {
    const unsigned turn = barrier.passed % 2;
    IF_RACES(if (orders_memory) __tsan_release(barrier.order + turn));
    fibers[running].barrier = &barrier;
    fibers[running].awaited = barrier.passed + 1;
    if (++barrier.arrived == count) {
        barrier.arrived = 0;
        barrier.passed++;
        barrier.any[1 - turn] = false;
    } else {
        give_way();
    }
    IF_RACES(if (orders_memory) __tsan_acquire(barrier.order + turn));
}

UNCHECKED bool __syncthreads_or(bool value) {
    bool& any = of_block.any[of_block.passed % 2];
    any |= value;
    barriers += running == 0;
    wait_at(of_block, thread_count, true);
    return any;
}

static void __syncthreads() { __syncthreads_or(false); }

UNCHECKED void __syncwarp() {
    warp_barriers += running % LANES == 0;
    wait_at(of_warps[running / LANES], LANES, true);
}

UNCHECKED double __shfl_xor_sync(unsigned, double value, unsigned mask) {
    Gate& barrier = of_shuffles[running / LANES];
    double* const brought = barrier.brought[barrier.passed % 2];
    brought[running % LANES] = value;
    wait_at(barrier, LANES, false);
    return brought[running % LANES ^ mask];
}

UNCHECKED unsigned long long atomicAdd(unsigned long long* place, unsigned long long value) {
    atomics++;
    *place += value;
    return *place - value;
}

UNCHECKED long long clock64() { return barriers; }

struct Index {
    unsigned x;
};
UNCHECKED Index thread_index() { return {running}; }
UNCHECKED Index block_index() { return {block_number}; }
#define threadIdx thread_index()
#define blockIdx block_index()

static double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }
struct uint4 {
    unsigned x, y, z, w;
};
static auto __ldg(const auto* place) { return *place; }
static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }
using std::isfinite;

#include KERNEL_TEXT

alignas(16) double shared[MOST_SHARED];
static std::vector<std::vector<char>> buffers;

template <class... Pointers, size_t... I>
static void call(void (*kernel)(Pointers...), std::index_sequence<I...>) {
    if (buffers.size() != sizeof...(I)) std::abort();
    kernel(reinterpret_cast<Pointers>(buffers[I].data())...);
}

template <class... Pointers>
static void call(void (*kernel)(Pointers...)) {
    call(kernel, std::index_sequence_for<Pointers...>());
}

// What the sanitizer orders the host and the fibers by.
static char block_begins, block_ends;

// A fiber's whole life. It first goes back to the host, which is making the others.
UNCHECKED void live() {
    if (__builtin_setjmp(fibers[running].place) == 0) jump_to(MOST_THREADS);
    while (true) {
        IF_RACES(__tsan_acquire(&block_begins));
        call(rollouts);
        IF_RACES(__tsan_release(&block_ends));
        fibers[running].is_done = true;
        give_way();
    }
}

UNCHECKED void make_fiber(unsigned thread) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {std::malloc(STACK_BYTES), 0, STACK_BYTES};
    makecontext(&context, live, 0);
    if (__builtin_setjmp(fibers[MOST_THREADS].place) != 0) return;
    running = thread;
    IF_RACES(__tsan_switch_to_fiber(fibers[thread].sanitized = __tsan_create_fiber(0), 0));
    setcontext(&context);
}

UNCHECKED void run_block() {
    for (unsigned thread = 0; thread < thread_count; thread++) fibers[thread].is_done = false;
    IF_RACES(__tsan_release(&block_begins));
    give_way();
    IF_RACES(__tsan_acquire(&block_ends));
}

int main(int count, char** arguments) {
    const size_t blocks = std::stoul(arguments[1]), shared_len = std::stoul(arguments[3]) / sizeof(double);
    thread_count = std::stoul(arguments[2]);
    for (int argument = 4; argument < count; argument++) {
        std::ifstream file(arguments[argument], std::ios::binary | std::ios::ate);
        auto& buffer = buffers.emplace_back(file.tellg());
        file.seekg(0).read(buffer.data(), buffer.size());
    }
    IF_RACES(fibers[MOST_THREADS].sanitized = __tsan_get_current_fiber());
    for (unsigned thread = 0; thread < thread_count; thread++) make_fiber(thread);
    for (block_number = 0; block_number < blocks; block_number++) {
        // A block finds anything in its shared memory, and must leave alone what it did not ask for.
        std::memset(shared, 0xff, sizeof(shared));
        run_block();
        for (size_t index = shared_len; index < MOST_SHARED; index++) {
            if (std::bit_cast<long long>(shared[index]) != -1) std::abort();
        }
    }
    for (int argument = 4; argument < count; argument++) {
        const auto& buffer = buffers[argument - 4];
        std::ofstream(arguments[argument], std::ios::binary).write(buffer.data(), buffer.size());
    }
    std::printf("%lu %lu %lu\n", barriers, warp_barriers, atomics);
    std::fflush(stdout);
    // The fibers' stacks are still in use, which the sanitizers would take for leaks.
    _Exit(0);
}
