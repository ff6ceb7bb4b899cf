// Stands in for NVIDIA's driver and for NVRTC in tests. It keeps their rules on contexts, sizes and handles.
//
// Its "machine code" is the architecture's option, the number of the compilation, and the source. A launch
// writes that code and the launch's shape into its first buffer. A source can be the status for its launch to end in.
//
// It is compiled with VERSION (such as 12080), CAPABILITY (such as 70) and ARCHITECTURES (such as 75,80,90).

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

enum {
    SUCCESS,
    INVALID_VALUE,
    OUT_OF_MEMORY,
    NOT_INITIALIZED,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    NOT_FOUND = 500
};
constexpr size_t MEMORY = 1 << 20;
constexpr int SHARED = 99 << 10, USUAL_SHARED = 48 << 10;

struct Module {
    std::string code;
    int shared_bytes = USUAL_SHARED;
};

static bool is_initialised;
static int retained, compilations;
static thread_local int pushed;
static size_t used;
static std::map<char*, size_t> allocations;

#define IN_CONTEXT \
    if (pushed != 1 || retained == 0) return INVALID_CONTEXT

static bool is_allocated(char* address, size_t bytes) {
    return allocations.count(address) && bytes <= allocations[address];
}

static int give(const std::string& text, char* place) { return std::strcpy(place, text.c_str()), SUCCESS; }

extern "C" {
int cuInit(unsigned flags) { return (is_initialised = flags == 0) ? SUCCESS : INVALID_VALUE; }
int cuDriverGetVersion(int* version) { return *version = VERSION, SUCCESS; }
int cuGetErrorName(int status, const char** name) {
    *name = status == INVALID_DEVICE ? "CUDA_ERROR_INVALID_DEVICE"
            : status == 700          ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                                     : nullptr;
    return *name ? SUCCESS : INVALID_VALUE;
}
int cuDeviceGet(int* device, int ordinal) {
    return *device = 7, !is_initialised ? NOT_INITIALIZED : ordinal == 0 ? SUCCESS : INVALID_DEVICE;
}
int cuDeviceGetName(char* name, int, int device) { return device == 7 ? give("Stand-in", name) : INVALID_DEVICE; }
int cuDeviceGetAttribute(int* value, int attribute, int) {
    const std::map<int, int> values = {
        {16, 5}, {75, CAPABILITY / 10}, {76, CAPABILITY % 10}, {81, SHARED + 1024}, {97, SHARED}};
    return values.count(attribute) ? (*value = values.at(attribute), SUCCESS) : INVALID_VALUE;
}
int cuDevicePrimaryCtxRetain(void** context, int) { return retained++, *context = &retained, SUCCESS; }
int cuDevicePrimaryCtxRelease_v2(int) { return retained--, SUCCESS; }
int cuCtxPushCurrent_v2(void* context) { return context == &retained ? (pushed++, SUCCESS) : INVALID_CONTEXT; }
int cuCtxPopCurrent_v2(void** context) { return *context = &retained, pushed--, SUCCESS; }

int cuMemGetInfo_v2(size_t* free, size_t* total) {
    IN_CONTEXT;
    return *free = MEMORY - used, *total = MEMORY, SUCCESS;
}
int cuMemAlloc_v2(char** address, size_t bytes) {
    IN_CONTEXT;
    if (bytes == 0 || bytes > MEMORY - used) return bytes == 0 ? INVALID_VALUE : OUT_OF_MEMORY;
    *address = static_cast<char*>(std::memset(std::malloc(bytes), 0xab, bytes));
    return used += allocations[*address] = bytes, SUCCESS;
}
int cuMemFree_v2(char* address) {
    IN_CONTEXT;
    if (!is_allocated(address, 1)) return INVALID_VALUE;
    return used -= allocations.extract(address).mapped(), std::free(address), SUCCESS;
}
int cuMemsetD8_v2(char* address, unsigned char value, size_t bytes) {
    IN_CONTEXT;
    return is_allocated(address, bytes) ? (std::memset(address, value, bytes), SUCCESS) : INVALID_VALUE;
}
int cuMemcpyHtoD_v2(char* address, const char* source, size_t bytes) {
    IN_CONTEXT;
    return is_allocated(address, bytes) ? (std::memcpy(address, source, bytes), SUCCESS) : INVALID_VALUE;
}
int cuMemcpyDtoH_v2(char* target, char* address, size_t bytes) {
    IN_CONTEXT;
    return is_allocated(address, bytes) ? (std::memcpy(target, address, bytes), SUCCESS) : INVALID_VALUE;
}

// A module takes a byte of the memory, so that a test sees it.
int cuModuleLoadData(Module** module, const char* code) {
    IN_CONTEXT;
    return used++, *module = new Module{code}, SUCCESS;
}
int cuModuleUnload(Module* module) {
    IN_CONTEXT;
    return used--, delete module, SUCCESS;
}
int cuModuleGetFunction(Module** function, Module* module, const char* name) {
    return *function = module, std::strcmp(name, "rollouts") == 0 ? SUCCESS : NOT_FOUND;
}
int cuFuncSetAttribute(Module* function, int attribute, int value) {
    return attribute == 8 && value <= SHARED ? (function->shared_bytes = value, SUCCESS) : INVALID_VALUE;
}

// A kernel's fault shows only once it is waited for.
static int fault;
int cuLaunchKernel(Module* function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                   unsigned shared_bytes, void*, char*** arguments, void**) {
    IN_CONTEXT;
    if (int(shared_bytes) > function->shared_bytes) return INVALID_VALUE;
    fault = std::atoi(std::strrchr(function->code.c_str(), ' '));
    char* const first = *arguments[0];
    return std::snprintf(first, allocations[first], "%s on %u x %u", function->code.c_str(), blocks, threads), SUCCESS;
}
int cuCtxSynchronize() { return fault; }

constexpr int SUPPORTED[] = {ARCHITECTURES};
int nvrtcVersion(int* major, int* minor) { return *major = VERSION / 1000, *minor = VERSION % 1000 / 10, SUCCESS; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = sizeof(SUPPORTED) / sizeof(int), SUCCESS; }
int nvrtcGetSupportedArchs(int* architectures) {
    return std::memcpy(architectures, SUPPORTED, sizeof(SUPPORTED)), SUCCESS;
}
int nvrtcCreateProgram(std::string** program, const char* source, const char*, int, const char**, const char**) {
    return *program = new std::string(source), SUCCESS;
}
int nvrtcCompileProgram(std::string* program, int, const char** options) {
    if (*program == "wrong") return 6;
    return *program = std::strchr(options[0], '=') + 1 + (" #" + std::to_string(++compilations)) + " " + *program,
           SUCCESS;
}
int nvrtcGetCUBINSize(std::string* program, size_t* size) { return *size = program->size() + 1, SUCCESS; }
int nvrtcGetCUBIN(std::string* program, char* code) { return give(*program, code); }
int nvrtcGetProgramLogSize(std::string* program, size_t* size) { return nvrtcGetCUBINSize(program, size); }
int nvrtcGetProgramLog(std::string* program, char* log) { return give(*program, log); }
int nvrtcDestroyProgram(std::string** program) { return delete *program, SUCCESS; }
}
