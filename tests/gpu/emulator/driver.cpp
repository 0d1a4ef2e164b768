// The calls that CuPy makes to CUDA's driver, to its runtime and to Thrust. All work is done by the
// time a call returns.

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <sstream>

#include "machine.h"

std::map<Word, Allocation> allocations;
thread_local int current_card;

namespace {

enum Status {
    SUCCESS,
    INVALID_VALUE,
    OUT_OF_MEMORY,
    NO_DEVICE = 100,
    INVALID_DEVICE,
    INVALID_PTX = 218,
    LAUNCH_FAILED = 719,
    NOT_SUPPORTED = 801,
};
constexpr int VERSION = 13000;

std::mutex busy;
thread_local std::string last_fault;

Status fail(Status status, const std::string& why) { return last_fault = why, status; }

Word held_on_this_card() {
    Word held = 0;
    for (auto [_, each] : allocations) held += each.card == current_card ? each.size : 0;
    return held;
}

template <class Value>
void read_list(std::istream& text, std::vector<Value>& list) {
    Word count, value;
    for (text >> count; count--;) text >> value, list.push_back(value);
}

// The text is what `listing` in ptx.py writes.
Kernel* read_kernel(const char* name, const char* listing) {
    std::istringstream text(listing);
    Kernel kernel{name};
    text >> kernel.most_threads >> kernel.registers >> kernel.shared_bytes >> kernel.local_bytes;
    std::vector<Word> constants;
    read_list(text, kernel.parameter_offsets), read_list(text, kernel.parameter_sizes);
    read_list(text, kernel.constant_memory), read_list(text, constants);
    for (Word value : constants) std::fill_n(kernel.constants.emplace_back().lane, 32, value);
    kernel.parameters.resize(kernel.parameter_offsets.back() + kernel.parameter_sizes.back());
    for (std::string mnemonic; text >> mnemonic;) {
        if (!operations().count(mnemonic)) throw Fault("the emulator lacks " + mnemonic);
        Instruction step{operations().at(mnemonic)};
        text >> step.count;
        for (int i = 0; i < step.count; i++) text >> step.operand[i];
        kernel.code.push_back(step);
    }
    return new Kernel(std::move(kernel));
}

// Stable, along the last axis, with NaN last.
template <class Value>
void sort_rows(Value* values, size_t* order, const std::vector<long>& shape) {
    long width = shape.back(),
         total = std::reduce(shape.begin(), shape.end(), 1L, std::multiplies());
    for (long first = 0; first < total; first += width) {
        std::vector<std::pair<Value, size_t>> row;
        for (long i = 0; i < width; i++) row.emplace_back(values[first + i], i);
        std::stable_sort(row.begin(), row.end(), [](auto a, auto b) {
            return a.first < b.first || (a.first == a.first && b.first != b.first);
        });
        for (long i = 0; i < width; i++) {
            values[first + i] = row[i].first;
            if (order) order[first + i] = row[i].second;
        }
    }
}

}  // namespace

extern "C" {

Settings settings;
Counts counts;
const char* (*decode)(const char* ptx, const char* kernel);

int cuInit(unsigned) { return NO_DEVICE; }  // NVRTC asks, and then does without the driver
int cuDriverGetVersion(int* version) { return *version = VERSION, SUCCESS; }
int cuCtxGetCurrent(void** context) { return *context = &settings, SUCCESS; }
int cuGetErrorName(int, const char** text) { return *text = "emulated GPU", SUCCESS; }
int cuGetErrorString(int, const char** text) { return *text = last_fault.c_str(), SUCCESS; }
int cuModuleLoadData(char** module, const char* ptx) { return *module = strdup(ptx), SUCCESS; }
int cuModuleUnload(char* module) { return free(module), SUCCESS; }

int cuModuleGetFunction(Kernel** kernel, const char* module, const char* name) try {
    const char* listing = decode(module, name);
    if (!listing) return fail(INVALID_PTX, std::string("cannot decode ") + name);
    std::lock_guard lock(busy);
    return *kernel = read_kernel(name, listing), SUCCESS;
} catch (const Fault& fault) {
    return fail(INVALID_PTX, fault.what());
}

int cuFuncGetAttribute(int* value, int attribute, Kernel* kernel) {
    return *value = attribute == 0 ? kernel->most_threads : 0, SUCCESS;
}

int cuLaunchKernel(Kernel* kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned dynamic_bytes, void*, void** arguments, void**) try {
    unsigned grid[] = {gx, gy, gz}, block[] = {bx, by, bz};
    if (!(gx && gy && gz && bx * by * bz) || gx >> 31 || bx * by * bz > kernel->most_threads)
        return fail(INVALID_VALUE, "no such shape of launch for " + kernel->name);
    if (dynamic_bytes) return fail(NOT_SUPPORTED, "the emulator lacks dynamic shared memory");
    std::lock_guard lock(busy);
    for (size_t i = 0; i < kernel->parameter_sizes.size(); i++)
        memcpy(&kernel->parameters[kernel->parameter_offsets[i]], arguments[i],
               kernel->parameter_sizes[i]);
    counts.launches++;
    return run_grid(*kernel, grid, block), SUCCESS;
} catch (const Fault& fault) {
    return fail(LAUNCH_FAILED, kernel->name + ": " + fault.what());
}

// __init__.py sends the runtime's cudaName to runtime_Name, its like, or else to this.
int unsupported() { return fail(NOT_SUPPORTED, "the emulator lacks this call of the runtime"); }
const char* runtime_GetErrorName(int) { return "emulated GPU"; }
const char* runtime_GetErrorString(int) { return last_fault.c_str(); }
int runtime_GetDeviceCount(int* count) { return *count = settings.cards, SUCCESS; }
int runtime_GetDevice(int* card) { return *card = current_card, SUCCESS; }
int runtime_DeviceCanAccessPeer(int* can) { return *can = 0, SUCCESS; }
int runtime_StreamIsCapturing(void*, int* status) { return *status = 0, SUCCESS; }
int runtime_StreamSynchronize() { return counts.waits++, SUCCESS; }

int runtime_SetDevice(int card) {
    if (card < 0 || card >= int(settings.cards)) return fail(INVALID_DEVICE, "no such card");
    return current_card = card, SUCCESS;
}

int runtime_DeviceGetAttribute(int* value, int attribute) {
    const std::map<int, Word> known = {
        {1, 1024},  // threads in a block
        {10, 32},   // threads in a warp
        {16, 132},  // multiprocessors
        {75, settings.compute_capability / 10},
        {76, settings.compute_capability % 10},
    };
    return *value = known.count(attribute) ? known.at(attribute) : 0, SUCCESS;
}

// The first fields of cudaDeviceProp.
struct Properties {
    char name[256], identifiers[32];
    size_t memory, shared_memory;
    int registers, warp_size;
    char rest[512];
};

int runtime_GetDeviceProperties(Properties* properties) {
    return *properties = {"emulated GPU", {}, settings.capacity, 48 << 10, 1 << 16, 32}, SUCCESS;
}

int runtime_MemGetInfo(size_t* free, size_t* total) {
    std::lock_guard lock(busy);
    *total = settings.capacity, *free = *total - std::min(*total, held_on_this_card());
    return SUCCESS;
}

// Nothing lies right after an allocation, so an access past its end is caught.
int runtime_Malloc(void** start, size_t size) {
    std::lock_guard lock(busy);
    bool full =
        counts.held + size > settings.capacity && held_on_this_card() + size > settings.capacity;
    if (full || posix_memalign(start, 256, size)) return fail(OUT_OF_MEMORY, "out of memory");
    memset(*start, 0x7F, size);
    allocations[Word(*start)] = {size, current_card};
    counts.peak = std::max(counts.peak, counts.held += size);
    return SUCCESS;
}

int runtime_Free(void* start) {
    std::lock_guard lock(busy);
    counts.held -= allocations[Word(start)].size;
    return allocations.erase(Word(start)), free(start), SUCCESS;
}

struct PointerAttributes {
    int type, card;
    void *on_card, *on_host;
};

int runtime_PointerGetAttributes(PointerAttributes* attributes, void* address) {
    std::lock_guard lock(busy);
    *attributes = {0, -2, nullptr, address};
    auto after = allocations.upper_bound(Word(address));
    if (after != allocations.begin() &&
        (--after, Word(address) < after->first + after->second.size))
        *attributes = {2, after->second.card, address, nullptr};
    return SUCCESS;
}

int runtime_HostAlloc(void** start, size_t size) {
    return (*start = malloc(size)) ? SUCCESS : OUT_OF_MEMORY;
}
int runtime_FreeHost(void* start) { return free(start), SUCCESS; }
int runtime_Memset(void* to, int byte, size_t size) { return memset(to, byte, size), SUCCESS; }
int runtime_Memcpy(void* to, void* from, size_t size) { return memmove(to, from, size), SUCCESS; }
int runtime_MemcpyPeer(void* to, int, void* from, int, size_t size) {
    return runtime_Memcpy(to, from, size);
}

int runtime_StreamCreate(Word* handle) {
    static Word last = 1000;
    return *handle = ++last, SUCCESS;
}

int nothing_to_do() { return SUCCESS; }

// The types are CuPy's numbers for them.
void thrust_argsort(int type, size_t* order, void* values, void*, const std::vector<long>& shape) {
    if (type == 3) return sort_rows((uint16_t*)values, order, shape);
    if (type == 4) return sort_rows((int32_t*)values, order, shape);
    if (type == 6) return sort_rows((int64_t*)values, order, shape);
    if (type == 10) return sort_rows((double*)values, order, shape);
    throw Fault("the emulator cannot sort this type");
}

void thrust_sort(int type, void* values, void*, const std::vector<long>& shape) {
    thrust_argsort(type, nullptr, values, nullptr, shape);
}
}
