// Find equal rows with a hash table, and add up their weights.

// As numbers, -0.0 equals 0.0.
INLINE Word word_at(const Points& points, Index row, Index k) {
    double value = points.values[row][k];
    return value == 0 && points.layout != BITS ? 0 : __double_as_longlong(value);
}

// A place belongs to the values that reach it first, and ends with the lowest row that has them.
KERNEL find_places(Points points, int* table, Index places, Index* place_of) {
    Index row = thread_index(), columns = points.values.columns;
    if (row >= points.total) return;
    Word hash = 0;
    for (Index k = 0; k < columns; k++) hash = scramble(hash + 1 + word_at(points, row, k));
    Index place = (hash >> 24) & (places - 1);
    for (;; place = (place + 1) & (places - 1)) {
        Index holder = atomicCAS(table + place, -1, int(row)), k = 0;
        if (holder < 0) break;
        while (k < columns && word_at(points, holder, k) == word_at(points, row, k)) k++;
        if (k == columns) {
            if (row < holder) atomicMin(table + place, int(row));
            break;
        }
    }
    place_of[row] = place;
}

KERNEL read_places(const int* table, Index* place_of, Index count) {
    if (thread_index() < count) place_of[thread_index()] = table[place_of[thread_index()]];
}

// The index is sorted. The thread at the start of each run of it adds that run up.
KERNEL sum_runs(const Index* index, const double* values, Index count, double* out) {
    Index first = thread_index();
    if (first >= count || (first && index[first - 1] == index[first])) return;
    double total = 0;
    for (Index i = first; i < count && index[i] == index[first]; i++) total += values[i];
    out[index[first]] = total;
}
