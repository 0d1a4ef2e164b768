// Scores between clusters, and each linkage's formula, in float64.

// The score, from the distance between two clusters' members or their rounded centres.
INLINE double score_from(const Clusters& clusters, Index a, Index b, double base) {
    const double* norm = clusters.residue_norm;
    if (!clusters.by_members && base < RESIDUE_MATTERS_BELOW * (norm[a] + norm[b])) {
        base = 0;
        for (Index k = 0; k < clusters.centre.columns; k++) {
            double coarse = clusters.centre[a][k] - clusters.centre[b][k];
            base = fold(SQEUCLIDEAN, base, coarse, clusters.residue[b][k] - clusters.residue[a][k]);
        }
    }
    base += clusters.variance[a] + clusters.variance[b];
    return clusters.method == WARD ? base / (clusters.divisor[a] + clusters.divisor[b]) : base;
}

// Add one member's distance to its cluster's largest or mean.
INLINE double gather(const Clusters& clusters, double total, double distance, double share) {
    return clusters.method == COMPLETE ? greater(total, distance) : fma(share, distance, total);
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
        base = across_warp(base, clusters.method == COMPLETE);
    } else if (points.metric == SQEUCLIDEAN && points.layout == PLAIN) {
        for (Index k = lane_index(); k < points.values.columns; k += 32)
            base = fold(SQEUCLIDEAN, base, points.values[a][k], points.values[b][k]);
        base = across_warp(base, false);
    } else {
        base = point_distance(points, a, b);
    }
    return score_from(clusters, a, b, base);
}

// The part of a cluster in its union with another.
INLINE double share_of(Index method, double own, double other) {
    return method == WEIGHTED || method == MEDIAN ? 0.5 : own / (own + other);
}

struct Join {
    Index method;
    double between, mass_a, mass_b;

    // Lance-Williams: the score from the union to a third cluster of this mass.
    INLINE double to_third(double to_a, double to_b, double mass) const {
        if (method == SINGLE) return lesser(to_a, to_b);
        if (method == COMPLETE) return greater(to_a, to_b);
        if (method == WARD) {
            double total = (mass + mass_a) * to_a + (mass + mass_b) * to_b - mass * between;
            return total / (mass + (mass_a + mass_b));
        }
        double p = share_of(method, mass_a, mass_b), q = share_of(method, mass_b, mass_a);
        bool between_centres = method == CENTROID || method == MEDIAN;
        if (!between_centres && method != AVERAGE && method != WEIGHTED) return no_formula();
        return p * to_a + q * to_b - (between_centres ? p * q * between : 0.0);
    }
};
