// Distances between points, in float64.

// Dividing by the largest difference keeps every power in range, whatever p is.
__device__ __noinline__ double power(double value, double largest, double p) {
    return value > 0 ? pow(value / largest, p) : 0.0;
}

// Add one coordinate of two points to their running distance. Each metric has a line, and
// source.py reads them to see which metrics have a kernel.
INLINE double fold(Index metric, double total, double x, double y) {
    if (metric == EUCLIDEAN || metric == SQEUCLIDEAN) return fma(x - y, x - y, total);
    if (metric == CITYBLOCK || metric == JACCARD) return total + fabs(x - y);
    if (metric == CHEBYSHEV || metric == MINKOWSKI) return greater(total, fabs(x - y));
    if (metric == HAMMING) return total + (x != y ? 1.0 : 0.0);
    return no_formula();
}

// Jaccard then counts the union, and minkowski sums powers of shares of the largest difference.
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
    return points.squared ? distance * distance : distance;
}

INLINE double point_distance(const Points& points, Index a, Index b) {
    if (points.metric == PRECOMPUTED) return stored(points, a, b);
    const double *x = points.values[a], *y = points.values[b];
    double first = 0, second = 0;
    for (Index k = 0; k < points.values.columns; k++)
        first = fold(points.metric, first, x[k], y[k]);
    if (folds_twice(points.metric))
        for (Index k = 0; k < points.values.columns; k++)
            second += second_term(points, first, x[k], y[k]);
    return finished(points, first, second);
}
