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

    INLINE void load(const Neighbours& lists, Index owner) {
        slot = int(owner), length = int(lists.other.columns);
        for (int i = 0; i < length; i++)
            put(i, lists.other[owner][i], lists.bound[owner][i], lists.exact[owner][i]);
    }

    INLINE void store(const Neighbours& lists) const {
        for (int i = 0; i < length; i++) {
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
};
