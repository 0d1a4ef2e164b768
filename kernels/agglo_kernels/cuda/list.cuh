// One slot's neighbour list, as state.Neighbours describes it.

// Different for each pair and the same from both ends. By index, all rows of a tie would list the
// same few.
INLINE Word tie_rank(Index a, Index b) {
    return scramble(Word(lesser(a, b)) << 32 | Word(greater(a, b)));
}

// A working copy, in a thread's own or in shared memory.
struct List {
    double bound[LONG_LIST];
    int other[LONG_LIST];
    bool exact[LONG_LIST];
    int slot, length;

    INLINE double radius() const { return bound[length - 1]; }

    INLINE void put(int place, int entry, double value, bool is_exact) {
        other[place] = entry, bound[place] = value, exact[place] = is_exact;
    }

    INLINE void move(int from, int to) { put(to, other[from], bound[from], exact[from]); }

    INLINE void cut(int kept, double reach) {
        for (int place = kept; place < length; place++) put(place, -1, reach, false);
    }

    INLINE void begin(const Neighbours& lists, Index owner, double reach) {
        slot = int(owner), length = int(lists.other.columns);
        cut(0, reach);
    }

    // By one thread, or by each of the 32 lanes of a warp.
    INLINE void load(const Neighbours& lists, Index owner, int lanes = 1) {
        if (lane_index() % lanes == 0) slot = int(owner), length = int(lists.other.columns);
        for (int i = lane_index() % lanes; i < int(lists.other.columns); i += lanes)
            put(i, lists.other[owner][i], lists.bound[owner][i], lists.exact[owner][i]);
    }

    INLINE void store(const Neighbours& lists, int lanes = 1) const {
        for (int i = lane_index() % lanes; i < length; i += lanes) {
            lists.other[slot][i] = other[i], lists.bound[slot][i] = bound[i];
            lists.exact[slot][i] = exact[i];
        }
    }

    INLINE int find(int entry, int among = LONG_LIST) const {
        for (int place = 0; place < lesser(among, length); place++)
            if (other[place] == entry) return place;
        return -1;
    }

    INLINE bool precedes(int entry, double value, int place) const {
        if (value != bound[place]) return value < bound[place];
        return other[place] < 0 || tie_rank(slot, entry) < tie_rank(slot, other[place]);
    }

    // List the entry if it is near enough. The outcome does not depend on the order of calls.
    INLINE void insert(int entry, double value, bool is_exact) {
        int place = length - 1;
        if (!precedes(entry, value, place)) return;
        for (; place > 0 && precedes(entry, value, place - 1); place--) move(place - 1, place);
        put(place, entry, value, is_exact);
    }

    // The same by a whole warp, whose lanes all give the same entry, in a list of one exactness.
    INLINE void insert_together(int entry, double value, bool is_exact) {
        for (int first = (length - 1) / 32 * 32; first >= 0; first -= 32) {
            int place = first + lane_index();
            bool changes = place < length && precedes(entry, value, place);
            bool shifts = changes && place > 0 && precedes(entry, value, place - 1);
            int new_other = shifts ? other[place - 1] : entry;
            double new_bound = shifts ? bound[place - 1] : value;
            __syncwarp();
            if (changes) put(place, new_other, new_bound, is_exact);
            __syncwarp();
        }
    }
};
