// Neighbour search in few dimensions. The slots are in the order of a balanced k-d tree, so the
// tree needs no pointers: node 1 is the root, i has the children 2 i and 2 i + 1, and a leaf has
// LEAF slots.

#define MIXED -1
#define EMPTY -2

struct Boxes {
    Table<double> box;  // the lowest and the highest of each coordinate, then the largest divisor
    int* node_group;    // the one group of a node's targets, or MIXED or EMPTY
    const int* group;   // by slot; EMPTY unless it is a target
};

// Keys that sort each run of 2 ** shift points along the axis on which a sample of it is widest.
KERNEL split_keys(Table<double> values, Table<Index> ranks, const Index* order, Index shift,
                  Index* keys) {
    Index i = thread_index(), axis = 0;
    if (i >= values.rows) return;
    Index first = i >> shift << shift, length = lesser(1LL << shift, values.rows - first);
    double widest = -1;
    for (Index k = 0; k < values.columns; k++) {
        double low = ENDLESS, high = -ENDLESS;
        for (int sample = 0; sample < 16; sample++) {
            double value = values[order[first + sample * length / 16]][k];
            low = lesser(low, value), high = greater(high, value);
        }
        if (high - low > widest) widest = high - low, axis = k;
    }
    keys[i] = first << 32 | ranks[axis][order[i]];
}

KERNEL mark_targets(const Index* targets, Index count, const int* groups, int* target_groups) {
    Index i = thread_index();
    if (i < count) target_groups[targets[i]] = groups[targets[i]];
}

INLINE void widen(const Boxes& boxes, Index node, const double* low, const double* high,
                  double divisor, int group) {
    if (group == EMPTY) return;
    Index d = boxes.box.columns / 2;
    double* box = boxes.box[node];
    bool fresh = boxes.node_group[node] == EMPTY;
    for (Index k = 0; k < d; k++) {
        box[k] = fresh ? low[k] : lesser(box[k], low[k]);
        box[d + k] = fresh ? high[k] : greater(box[d + k], high[k]);
    }
    box[2 * d] = fresh ? divisor : greater(box[2 * d], divisor);
    boxes.node_group[node] = fresh || boxes.node_group[node] == group ? group : MIXED;
}

// Fit the `count` nodes of one level around the level below.
KERNEL fit_boxes(Clusters clusters, Boxes boxes, Index count) {
    if (thread_index() >= count) return;
    Index node = count + thread_index(), d = clusters.centre.columns;
    boxes.node_group[node] = EMPTY;
    if (2 * count < boxes.box.rows) {
        for (Index child = 2 * node; child < 2 * node + 2; child++) {
            const double* box = boxes.box[child];
            if (boxes.node_group[child] != EMPTY)
                widen(boxes, node, box, box + d, box[2 * d], boxes.node_group[child]);
        }
        return;
    }
    Index first = thread_index() * LEAF;
    for (Index slot = first; slot < lesser(first + LEAF, clusters.centre.rows); slot++) {
        if (boxes.group[slot] == EMPTY) continue;
        double low[TREE_COLUMNS], high[TREE_COLUMNS];
        for (Index k = 0; k < d; k++) {
            // Rounded, centre + residue is the centre again; this moves it out by an ulp at least.
            double centre = clusters.centre[slot][k];
            double margin = clusters.residue[slot][k] == 0 ? 0.0 : fabs(centre) * 0x1p-52;
            low[k] = centre - margin, high[k] = centre + margin;
        }
        widen(boxes, node, low, high, clusters.divisor[slot], boxes.group[slot]);
    }
}

struct Query {
    double centre[TREE_COLUMNS], residue[TREE_COLUMNS], variance, divisor;
    int group;

    // The score from this query, given its difference on each axis.
    template <class Difference>
    INLINE double score(const Clusters& clusters, double their_variance, double their_divisor,
                        Difference difference) const {
        double base = 0;
        Index metric = clusters.points.metric == HAVERSINE ? EUCLIDEAN : clusters.points.metric;
#pragma unroll
        for (int k = 0; k < TREE_COLUMNS; k++)
            if (k < clusters.centre.columns)
                base = fold(metric, base, difference(k), 0.0);
        base = (metric == EUCLIDEAN ? sqrt(base) : base) + (variance + their_variance);
        return clusters.method == WARD ? base / (divisor + their_divisor) : base;
    }

    INLINE double to_node(const Clusters& clusters, const Boxes& boxes, int node) const {
        if (boxes.node_group[node] == EMPTY || boxes.node_group[node] == group) return ENDLESS;
        const double *low = boxes.box[node], *high = low + clusters.centre.columns;
        return score(clusters, 0.0, high[clusters.centre.columns], [&](int k) {
            double under = (low[k] - centre[k]) - residue[k],
                   over = (centre[k] - high[k]) + residue[k];
            return greater(greater(under, over), 0.0);
        });
    }

    INLINE double to_slot(const Clusters& clusters, Index slot) const {
        return score(clusters, clusters.variance[slot], clusters.divisor[slot], [&](int k) {
            return (centre[k] - clusters.centre[slot][k]) +
                   (residue[k] - clusters.residue[slot][k]);
        });
    }
};

// A thread has one query, and lists the centres that score below its cut. Between members, the
// score of the centres is a lower bound, as is a chord on its arc.
KERNEL descend(Clusters clusters, Boxes boxes, Neighbours lists, const Index* queries, Index count,
               const int* groups, const double* cuts) {
    if (thread_index() >= count) return;
    Index slot = queries[thread_index()], leaves = boxes.box.rows / 2;
    Query query = {{}, {}, clusters.variance[slot], clusters.divisor[slot], groups[slot]};
#pragma unroll
    for (int k = 0; k < TREE_COLUMNS; k++)
        if (k < clusters.centre.columns)
            query.centre[k] = clusters.centre[slot][k],
            query.residue[k] = clusters.residue[slot][k];
    bool exact = !clusters.by_members && clusters.points.metric != HAVERSINE;
    List list;
    list.begin(lists, slot, cuts[thread_index()]);
    int waiting[32], depth = 1;
    double floors[32];
    waiting[0] = 1, floors[0] = 0;
    while (depth--) {
        int node = waiting[depth];
        double floor = floors[depth];
        while (floor < list.radius() && node < leaves) {
            double left = query.to_node(clusters, boxes, 2 * node);
            double right = query.to_node(clusters, boxes, 2 * node + 1);
            node = 2 * node + (right < left), floor = lesser(left, right);
            waiting[depth] = node ^ 1, floors[depth++] = greater(left, right);
        }
        if (!(floor < list.radius())) continue;
        Index first = (node - leaves) * LEAF;
        for (Index other = first; other < lesser(first + LEAF, clusters.centre.rows); other++)
            if (boxes.group[other] != EMPTY && boxes.group[other] != query.group)
                list.insert(int(other), query.to_slot(clusters, other), exact);
    }
    list.store(lists);
}
