// The metrics and the linkage rules, in float64.

// Dividing by the largest difference keeps every power in range, whatever p is.
__device__ __noinline__ double power(double value, double largest, double p) {
    return value > 0 ? pow(value / largest, p) : 0.0;
}

// Add one coordinate to a running distance. Minkowski first finds its largest difference.
INLINE double fold(Index metric, double total, double difference) {
    if (metric <= EUCLIDEAN) return fma(difference, difference, total);
    if (metric == CITYBLOCK || metric == JACCARD) return total + fabs(difference);
    if (metric == HAMMING) return total + (difference != 0 ? 1.0 : 0.0);
    return greater(total, fabs(difference));
}

INLINE bool folds_twice(Index metric) { return metric == MINKOWSKI || metric == JACCARD; }

INLINE double second_term(const Points& points, double first, double x, double y) {
    return points.metric == JACCARD ? greater(x, y) : power(fabs(x - y), first, points.parameter);
}

INLINE double finished(const Points& points, double first, double second) {
    if (points.metric == EUCLIDEAN) return sqrt(first);
    if (points.metric == JACCARD) return first / greater(second, 1.0);
    return points.metric == MINKOWSKI ? first * power(second, 1.0, 1 / points.parameter) : first;
}

INLINE double stored(const Points& points, Index a, Index b) {
    if (a == b) return 0.0;
    Index n = points.total, low = lesser(a, b), high = greater(a, b);
    Index place = points.values.rows == n ? low * n + high : low * (2 * n - low - 3) / 2 + high - 1;
    double distance = greater(0.0, points.values.values[place]) * points.parameter;
    return points.metric == STORED_SQUARED ? distance * distance : distance;
}

INLINE double point_distance(const Points& points, Index a, Index b) {
    if (points.metric >= STORED) return stored(points, a, b);
    const double *x = points.values[a], *y = points.values[b];
    double first = 0, second = 0;
    for (Index k = 0; k < points.values.columns; k++)
        first = fold(points.metric, first, x[k] - y[k]);
    if (folds_twice(points.metric))
        for (Index k = 0; k < points.values.columns; k++)
            second += second_term(points, first, x[k], y[k]);
    return finished(points, first, second);
}

// The score, from the distance between two clusters' members or their rounded centres.
INLINE double score_from(const Clusters& clusters, Index a, Index b, double base) {
    if (!clusters.by_members && base < SHARP * (clusters.blur[a] + clusters.blur[b])) {
        base = 0;
        for (Index k = 0; k < clusters.centre.columns; k++) {
            double coarse = clusters.centre[a][k] - clusters.centre[b][k];
            base = fold(SQUARES, base, coarse + (clusters.residue[a][k] - clusters.residue[b][k]));
        }
    }
    base += clusters.spread[a] + clusters.spread[b];
    return clusters.rule == WARD ? base / (clusters.slack[a] + clusters.slack[b]) : base;
}

// Add one member's distance to its cluster's largest or mean.
INLINE double gather(const Clusters& clusters, double total, double distance, double share) {
    return clusters.rule == COMPLETE ? greater(total, distance) : fma(share, distance, total);
}

// One score, computed by a whole warp.
INLINE double warp_score(const Clusters& clusters, Index a, Index b) {
    const Points& points = clusters.points;
    double base = 0;
    if (clusters.by_members) {
        Index width = clusters.size[b];
        for (Index pair = lane_index(); pair < clusters.size[a] * width; pair += 32) {
            Index i = clusters.members[clusters.start[a] + pair / width];
            Index j = clusters.members[clusters.start[b] + pair % width];
            double share = clusters.share[i] * clusters.share[j];
            base = gather(clusters, base, point_distance(points, i, j), share);
        }
        base = across_warp(base, clusters.rule == COMPLETE);
    } else if (points.metric == SQUARES) {
        for (Index k = lane_index(); k < points.values.columns; k += 32)
            base = fold(SQUARES, base, points.values[a][k] - points.values[b][k]);
        base = across_warp(base, false);
    } else {
        base = point_distance(points, a, b);
    }
    return score_from(clusters, a, b, base);
}

// The part of a cluster in its union with another.
INLINE double share_of(Index rule, double own, double other) {
    return rule == WEIGHTED || rule == MEDIAN ? 0.5 : own / (own + other);
}

struct Join {
    Index rule;
    double between, mass_a, mass_b;

    // Lance-Williams: the score from the union to a third cluster of this mass.
    INLINE double to_third(double to_a, double to_b, double mass) const {
        if (rule == SINGLE) return lesser(to_a, to_b);
        if (rule == COMPLETE) return greater(to_a, to_b);
        if (rule == WARD) {
            double total = (mass + mass_a) * to_a + (mass + mass_b) * to_b - mass * between;
            return total / (mass + (mass_a + mass_b));
        }
        double p = share_of(rule, mass_a, mass_b), q = share_of(rule, mass_b, mass_a);
        return p * to_a + q * to_b - (rule >= CENTROID ? p * q * between : 0.0);
    }
};
