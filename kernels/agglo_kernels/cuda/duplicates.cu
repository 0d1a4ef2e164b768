// Find equal rows with a hash table, and add up their weights.

// A place belongs to the values that reach it first, and ends with the lowest row that has them.
KERNEL find_places(Table<double> values, int* table, Index places, Index* place_of) {
    Index row = thread_index();
    if (row >= values.rows) return;
    Word hash = 0;
    for (Index k = 0; k < values.columns; k++)  // -0.0 equals 0.0
        hash =
            scramble(hash + 1 + (values[row][k] == 0 ? 0 : __double_as_longlong(values[row][k])));
    Index place = (hash >> 24) & (places - 1);
    for (;; place = (place + 1) & (places - 1)) {
        Index holder = atomicCAS(table + place, -1, int(row)), k = 0;
        if (holder < 0) break;
        while (k < values.columns && values[holder][k] == values[row][k]) k++;
        if (k == values.columns) {
            if (row < holder) atomicMin(table + place, int(row));
            break;
        }
    }
    place_of[row] = place;
}

// The index is sorted. The thread at the start of each run of it adds that run up.
KERNEL sum_runs(const Index* index, const double* values, Index count, double* out) {
    Index first = thread_index();
    if (first >= count || (first && index[first - 1] == index[first])) return;
    double total = 0;
    for (Index i = first; i < count && index[i] == index[first]; i++) total += values[i];
    out[index[first]] = total;
}
