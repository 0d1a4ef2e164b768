// The state of the generic loop. Its items are the clusters that it starts with, the leaves.

// What spares most centres from being read: see centres.cuh.
struct CentreFilter {
    Frame frame;
    Table<uint4> copies;  // no rows if centres are too narrow to gain
    Traits* traits;
    Table<int> bounds;  // the bits of floats, in the frame's unit; rows are lent in turn
    Index* known;       // an item's row has bounds on the items created before this
    Table<Word> hints;  // items that may be near, in the low halves; a leaf starts with its list
    double* radius;     // of that list
};

struct MergeQueue {
    Clusters clusters;
    const Index* slots;
    Table<double> scores;
    Index *row_of, *nearest;  // -1 for none
    Index* created;           // when the item's cluster was made; -1 once it is merged away
    double *key, *mass;
    Index *merged_a, *merged_b;
    double* merged_score;
    CentreFilter filter;
};

// The score and the lowest item that has it.
struct Least {
    double score;
    Index item;

    INLINE void consider(double value, Index which) {
        if (value < score || (value == score && which < item)) score = value, item = which;
    }
};

#define NO_ITEM Least{ENDLESS, -1}

INLINE Least across_lanes(Least least, int lanes) {
    for (int step = lanes / 2; step; step /= 2) {
        double score = __shfl_xor_sync(WHOLE_WARP, least.score, step);
        least.consider(score, __shfl_xor_sync(WHOLE_WARP, int(least.item), step));
    }
    return least;
}

INLINE Least across_block(Least least) {
    __shared__ Least of_warps[THREADS / 32];
    least = across_lanes(least, 32);
    __syncthreads();
    if (lane_index() == 0) of_warps[threadIdx.x / 32] = least;
    __syncthreads();
    return across_lanes(of_warps[lane_index() % (THREADS / 32)], THREADS / 32);
}

// What is known of the scores from the focus or its partner, before they merge.
struct Part {
    const int* bounds;  // its row, if it has one
    Index known, created;
    double key, radius, mass;
};

struct Step {
    Index focus, partner;  // -1 for none
    Part parts[2];
    int* bounds;   // the row to fill
    double reach;  // the nearest scores no more than this
};

// An item as a step sees it. It is covered if the focus's key must be at most their score.
struct Other {
    int item;
    Index created;
    double key;
    bool alive, covered;
};

// At the start of a launch, all but the first two are zero.
struct Control {
    Index done, rows_lent, needs_rows;
    double floor;
    Step step;
    Index opened;       // the latest step that may run, or -1 after the last
    Index padding[16];  // keeps the counters off the cache line that waiting blocks read
    Word tickets, finished;
};
