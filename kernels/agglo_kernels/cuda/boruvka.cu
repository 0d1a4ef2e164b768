// The steps of a round of Boruvka's. Points are in groups, and a thread has one point or one group.

struct ListHeads {
    int* other;
    double* bound;
};

KERNEL drop_within(Neighbours lists, const int* groups, const Index* slots, Index count) {
    if (thread_index() >= count) return;
    Index slot = slots[thread_index()];
    List list;
    list.load(lists, slot);
    double reach = list.radius();
    int kept = 0;
    for (int place = 0; place < lists.other.columns && list.other[place] >= 0; place++)
        if (groups[list.other[place]] != groups[slot]) list.move(place, kept++);
    list.cut(kept, reach);
    list.store(lists);
}

// Run twice: for each group's least score, then for the first point that has it.
KERNEL cheapest_edges(Neighbours lists, ListHeads heads, const int* groups, const Index* points,
                      Index count, double* best, Index* source, bool* lists_any, Index naming) {
    if (thread_index() >= count) return;
    Index point = points[thread_index()];
    if (!naming) {
        heads.other[point] = lists.other[point][0], heads.bound[point] = lists.bound[point][0];
        lists_any[thread_index()] = heads.other[point] >= 0;
    }
    if (heads.other[point] < 0) return;
    if (!naming)
        lower_to(best + groups[point], heads.bound[point]);
    else if (heads.bound[point] <= best[groups[point]])
        atomicMin(source + groups[point], point);
}

KERNEL mark_doubtful(ListHeads heads, const int* groups, Index count, const double* best,
                     bool* doubtful) {
    Index point = thread_index();
    if (point < count)
        doubtful[point] = heads.other[point] < 0 && heads.bound[point] < best[groups[point]];
}

// No group has two edges out, so following them ends in a cycle, whose lowest group is the root.
struct Paths {
    int *end, *lowest;  // of the path from each group; the lowest leaves out the end

    INLINE int root(Index group) const { return lowest[end[group]]; }
};

KERNEL begin_paths(const int* groups, const Index* a, const Index* b, Index count, Paths paths) {
    Index edge = thread_index();
    if (edge < count) paths.end[groups[a[edge]]] = groups[b[edge]];
}

KERNEL double_paths(Paths paths, Index count, Paths doubled) {
    Index group = thread_index();
    if (group >= count) return;
    doubled.end[group] = paths.end[paths.end[group]];
    doubled.lowest[group] = lesser(paths.lowest[group], paths.lowest[paths.end[group]]);
}

KERNEL mark_roots(Paths paths, Index count, bool* is_root, const int* groups, const Index* a,
                  Index edges, bool* kept) {
    Index i = thread_index();
    if (i < count) is_root[i] = paths.root(i) == i;
    if (i < edges) kept[i] = paths.root(groups[a[i]]) != groups[a[i]];
}

// A point's new group is the place of its root among the roots, which ascend.
KERNEL renumber_groups(Paths paths, const Index* roots, Index count, int* groups, Index points) {
    if (thread_index() >= points) return;
    groups[thread_index()] = int(place_among(roots, count, paths.root(groups[thread_index()])));
}
