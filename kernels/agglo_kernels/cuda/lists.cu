// Upkeep of the neighbour lists. Unless a kernel says otherwise, a thread has one slot.

KERNEL clear_lists(Neighbours lists, const Index* slots, Index count) {
    Index i = warp_index();  // a warp for each list
    if (i >= count) return;
    for (Index place = lane_index(); place < lists.other.columns; place += 32)
        lists.other[slots[i]][place] = -1, lists.bound[slots[i]][place] = lists.ceiling;
}

// The first entry that could be the nearest but is not exact, or -1.
INLINE int first_unrefined(const int* other, const double* bound, const bool* exact, Index length) {
    for (int place = 0; place < length && other[place] >= 0; place++) {
        if (bound[place] > bound[0] * TIE) break;
        if (!exact[place]) return place;
    }
    return -1;
}

INLINE void rescore(List& list, int place, double score) {
    double reach = list.radius();
    int entry = score > reach * TIE ? -1 : list.other[place];
    for (; place + 1 < list.length && list.other[place + 1] >= 0; place++) {
        if (entry >= 0 && list.bound[place + 1] >= score) break;
        list.move(place + 1, place);
    }
    list.put(place, entry, entry < 0 ? reach : score, true);
}

// A warp has one slot. Two clusters with more than `most_pairs` pairs of members would hold it for
// too long, so the list ends before such an entry, which leaves it to the tiles of a search.
KERNEL refine(Clusters clusters, Neighbours lists, const Index* slots, Index count,
              Index most_pairs) {
    __shared__ List copies[THREADS / 32];
    if (warp_index() >= count) return;
    Index slot = slots[warp_index()];
    int place = first_unrefined(lists.other[slot], lists.bound[slot], lists.exact[slot],
                                lists.other.columns);
    if (place < 0) return;
    List& list = copies[threadIdx.x / 32];
    list.load(lists, slot, 32);
    __syncwarp();
    while (place >= 0) {
        Index other = list.other[place];
        bool heavy = clusters.by_members && clusters.size[slot] * clusters.size[other] > most_pairs;
        double score = heavy ? 0.0 : warp_score(clusters, slot, other);
        __syncwarp();
        if (lane_index() == 0)
            heavy ? list.cut(place, list.bound[place]) : rescore(list, place, score);
        __syncwarp();
        place = first_unrefined(list.other, list.bound, list.exact, list.length);
    }
    list.store(lists, 32);
}

// Pairs are matched in turns. In each, every pair that may merge bids its rank for both of its
// slots, and is chosen if it wins both.
struct Matching {
    bool* taken;
    Index* partner;  // of the lower slot
    double* score;
};

KERNEL match(Neighbours lists, const Index* live, Index count, Matching matching, Index* bids,
             Index bidding) {
    if (thread_index() >= count) return;
    Index a = live[thread_index()];
    for (int place = 0; place < lists.other.columns; place++) {
        Index b = lists.other[a][place];
        double score = lists.bound[a][place];
        if (b < 0 || score > lists.bound[a][0] * TIE) return;
        if (score > lists.bound[b][0] * TIE) continue;
        Index rank = Index(tie_rank(a, b));
        if (bidding) {
            if (!matching.taken[a] && !matching.taken[b])
                atomicMin(bids + a, rank), atomicMin(bids + b, rank);
        } else if (bids[a] == rank && bids[b] == rank) {
            matching.taken[a] = matching.taken[b] = true;
            matching.partner[lesser(a, b)] = greater(a, b);
            lower_to(matching.score + lesser(a, b), score);
        }
    }
}

KERNEL name_unions(const Index* a, const Index* b, Index count, Index* unions) {
    Index i = thread_index();
    if (i < count) unions[a[i]] = unions[b[i]] = a[i];
}

// Point entries at unions[entry] where that is not -1. A union is no nearer than its nearer part,
// so the lower of its parts' bounds still holds.
KERNEL rename_entries(Neighbours lists, const Index* live, Index count, const Index* unions) {
    if (thread_index() >= count) return;
    Index slot = live[thread_index()];
    bool changes = false;
    for (int place = 0; place < lists.other.columns && lists.other[slot][place] >= 0; place++)
        changes |= unions[lists.other[slot][place]] >= 0;
    if (!changes) return;
    List list;
    list.load(lists, slot);
    double reach = list.radius();
    int kept = 0;
    for (int place = 0; place < lists.other.columns && list.other[place] >= 0; place++) {
        int joined = int(unions[list.other[place]]);
        if (joined < 0)
            list.move(place, kept++);
        else if (joined != unions[slot] && list.find(joined, kept) < 0)
            list.put(kept++, joined, list.bound[place], false);
    }
    list.cut(kept, reach);
    list.store(lists);
}

// Give each union one list. Lance-Williams grows with its distances and the third mass, so bounds
// on those give a bound.
KERNEL unite_lists(Clusters clusters, Neighbours lists, const Index* a, const Index* b,
                   const double* score, Index count, const double* lightest) {
    Index i = thread_index();
    if (i >= count) return;
    Join join = {clusters.method, score[i], clusters.mass[a[i]], clusters.mass[b[i]]};
    List of_a, of_b, joined;
    of_a.load(lists, a[i]), of_b.load(lists, b[i]);
    joined.begin(lists, a[i], join.to_third(of_a.radius(), of_b.radius(), *lightest));
    for (int place = 0; place < lists.other.columns && of_a.other[place] >= 0; place++) {
        int in_b = of_b.find(of_a.other[place]);
        double to_b = in_b < 0 ? of_b.radius() : of_b.bound[in_b];
        joined.insert(of_a.other[place], join.to_third(of_a.bound[place], to_b, *lightest), false);
    }
    for (int place = 0; place < lists.other.columns && of_b.other[place] >= 0; place++) {
        double bound = join.to_third(of_a.radius(), of_b.bound[place], *lightest);
        if (of_a.find(of_b.other[place]) < 0) joined.insert(of_b.other[place], bound, false);
    }
    joined.store(lists);
}
