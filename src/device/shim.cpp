// Runs the CUDA text on the host: program BLOCKS THREADS SHARED_BYTES FILE...
// Each file is one of the kernel's buffers, and is written back afterwards.

#include <atomic>
#include <barrier>
#include <bit>
#include <cmath>
#include <fstream>
#include <limits>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#define __device__
#define __global__
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(threads)
#define __shared__

struct Index {
    unsigned x;
};
static thread_local Index threadIdx;
static Index blockIdx, blockDim, gridDim;
static std::barrier<>* block_barrier;

static void __syncthreads() { block_barrier->arrive_and_wait(); }

// Relaxed, as on a GPU, so that it hides no race.
static double atomicAdd(double* place, double value) {
    return std::atomic_ref(*place).fetch_add(value, std::memory_order_relaxed);
}

static double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }

static unsigned __ldg(const unsigned* place) { return *place; }

using std::isfinite;

#include KERNEL_TEXT

constexpr size_t MOST_SHARED = 1 << 15;
double shared[MOST_SHARED];

template <class... Pointers, size_t... I>
static void call(void (*kernel)(Pointers...), std::vector<std::vector<char>>& buffers, std::index_sequence<I...>) {
    kernel(reinterpret_cast<Pointers>(buffers.at(I).data())...);
}

template <class... Pointers>
static void call(void (*kernel)(Pointers...), std::vector<std::vector<char>>& buffers) {
    if (buffers.size() != sizeof...(Pointers)) std::abort();
    call(kernel, buffers, std::index_sequence_for<Pointers...>());
}

int main(int count, char** arguments) {
    gridDim.x = std::stoul(arguments[1]);
    blockDim.x = std::stoul(arguments[2]);
    const size_t shared_len = std::stoul(arguments[3]) / sizeof(double);
    std::vector<std::vector<char>> buffers;
    for (int argument = 4; argument < count; argument++) {
        std::ifstream file(arguments[argument], std::ios::binary | std::ios::ate);
        auto& buffer = buffers.emplace_back(file.tellg());
        file.seekg(0).read(buffer.data(), buffer.size());
    }
    for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
        // A block finds anything in its shared memory, and must leave alone what it did not ask for.
        std::fill_n(shared, MOST_SHARED, std::numeric_limits<double>::quiet_NaN());
        std::barrier barrier(blockDim.x);
        block_barrier = &barrier;
        std::vector<std::thread> threads;
        for (unsigned thread = 0; thread < blockDim.x; thread++) {
            threads.emplace_back([&, thread] {
                threadIdx.x = thread;
                call(rollouts, buffers);
            });
        }
        for (auto& thread : threads) thread.join();
        for (size_t index = shared_len; index < MOST_SHARED; index++) {
            if (!std::isnan(shared[index])) std::abort();
        }
    }
    for (int argument = 4; argument < count; argument++) {
        const auto& buffer = buffers[argument - 4];
        std::ofstream(arguments[argument], std::ios::binary).write(buffer.data(), buffer.size());
    }
}
