// The records of state.py as kernels see them. `launch` lays a named tuple out field by field,
// eight bytes each, and a two-dimensional array as a Table. The capitalised constants come from
// source.py.

typedef long long Index;
typedef unsigned long long Word;

#define KERNEL extern "C" __global__ void
#define INLINE __device__ __forceinline__
#define WHOLE_WARP 0xFFFFFFFFu
#define ENDLESS __longlong_as_double(0x7FF0000000000000LL)
#define NO_NUMBER __longlong_as_double(0x7FF8000000000000LL)

template <class Value>
struct Table {
    Value* values;
    Index rows, columns;
    INLINE Value* operator[](Index row) const { return values + row * columns; }
};

struct Points {
    Table<double> values;
    Index total, metric;
    double parameter;
    Index squared, layout;
};

struct Clusters {
    Index method, by_members;
    Points points;
    Table<double> centre, residue;
    double *residue_norm, *variance, *divisor, *mass;
    Index *size, *members, *start;
    double* share;
};

struct Neighbours {
    Table<int> other;
    Table<double> bound;
    Table<bool> exact;
    double ceiling;
};

// A row of a table that lacks its formula stops the kernel with an error.
INLINE double no_formula() {
    __trap();
    return 0.0;
}

INLINE Index thread_index() { return Index(blockIdx.x) * blockDim.x + threadIdx.x; }
INLINE Index warp_index() { return thread_index() / 32; }
INLINE int lane_index() { return threadIdx.x % 32; }

template <class Value>
INLINE Value lesser(Value a, Value b) {
    return b < a ? b : a;
}
template <class Value>
INLINE Value greater(Value a, Value b) {
    return b > a ? b : a;
}

// Every lane gets the same bits, since each step adds the same two values in both lanes.
INLINE double across_warp(double value, bool largest) {
    for (int step = 16; step; step /= 2) {
        double theirs = __shfl_xor_sync(WHOLE_WARP, value, step);
        value = largest ? greater(value, theirs) : value + theirs;
    }
    return value;
}

// Scores that are not negative sort like their bits, and an integer minimum has no order of
// arrival.
INLINE void lower_to(double* target, double score) {
    atomicMin((Index*)target, __double_as_longlong(score > 0 ? score : 0.0));
}

// Where a value is among ascending ones, or -1.
INLINE Index place_among(const Index* values, Index count, Index value) {
    Index low = 0;
    for (Index high = count - 1; low < high;) {
        Index middle = (low + high) / 2;
        if (values[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    return values[low] == value ? low : -1;
}

// A bijection that scatters its input.
INLINE Word scramble(Word word) {
    word = (word ^ word >> 31) * 0x5851F42D4C957F2DULL;
    return (word ^ word >> 29) * 0x27BB2EE687B0B0FDULL;
}
