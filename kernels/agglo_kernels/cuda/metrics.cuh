// Distances between points, in float64. source.py reads the tests of `metric` here to see which
// metrics have a kernel.

// Add one coordinate of two plain points to their running distance.
INLINE double fold(Index metric, double total, double x, double y) {
    if (metric == EUCLIDEAN || metric == SQEUCLIDEAN) return fma(x - y, x - y, total);
    if (metric == CITYBLOCK) return total + fabs(x - y);
    if (metric == CHEBYSHEV) return greater(total, fabs(x - y));
    if (metric == HAMMING) return total + (x != y ? 1.0 : 0.0);
    if (metric == CANBERRA) return total + (x != y ? fabs(x - y) / (fabs(x) + fabs(y)) : 0.0);
    if (metric == GOWER) return total + lesser(fabs(x - y), 1.0);
    return no_formula();
}

INLINE double finished(Index metric, double total) {
    return metric == EUCLIDEAN ? sqrt(total) : total;
}

INLINE double differing_bits(double x, double y) {
    return __popcll(__double_as_longlong(x) ^ __double_as_longlong(y));
}

// `differing` is summed over whole rows, the last column too, which is each row's count of ones.
INLINE double from_counts(const Points& points, Index a, Index b, double differing) {
    Index last = points.values.columns - 1;
    double x = points.values[a][last], y = points.values[b][last];
    differing -= differing_bits(x, y);
    if (points.metric == JACCARD) return differing / greater((x + y + differing) / 2, 1.0);
    return points.metric == DICE ? differing / (x + y) : differing;
}

// x ln(x / m) + y ln(y / m) for their mean m; by its series where the two terms cancel.
INLINE double divergence(double x, double y) {
    if (x == y) return 0.0;
    double mean = (x + y) / 2, d = (x - y) / (x + y), d2 = d * d;
    if (d2 < 1e-3) return mean * d2 * (1 + d2 * (1.0 / 6 + d2 * (1.0 / 15 + d2 / 28)));
    return (x > 0 ? x * log(x / mean) : 0.0) + (y > 0 ? y * log(y / mean) : 0.0);
}

// As in cpu/distance/irregular.py: metrics that take more than one sum, and rows with gaps.
__device__ __noinline__ double irregular(const double* xs, const double* ys, Index columns,
                                         Index metric, double p) {
    double a = metric == CORRELATION ? -ENDLESS : 0.0, b = a, count = 0;
    for (Index k = 0; k < columns; k++) {
        double x = xs[k], y = ys[k];
        if (x != x || y != y) continue;
        count++;
        if (metric == BRAYCURTIS || metric == DICE)
            a += fabs(x - y), b += fabs(x + y);
        else if (metric == JACCARD)
            a += fabs(x - y), b += greater(x, y);
        else if (metric == JENSENSHANNON)
            a += divergence(x, y);
        else if (metric == HAVERSINE)
            a += (x - y) * (x - y), b += (x + y) * (x + y);
        else if (metric == CORRELATION)
            a = greater(a, x), b = greater(b, y);
        else if (metric != COSINE)
            a = fold(metric == MINKOWSKI ? CHEBYSHEV : metric, a, x, y);
    }
    if (count == 0) return ENDLESS;
    if (metric == BRAYCURTIS || metric == DICE) return a / b;
    if (metric == JACCARD) return a / greater(b, 1.0);
    if (metric == JENSENSHANNON) return sqrt(a / 2);
    if (metric == HAVERSINE) return 2 * atan2(sqrt(a), sqrt(b));
    if (metric == CHEBYSHEV) return a;
    double stretch = columns / count, xy = 0, xx = 0, yy = 0, x_sum = 0, y_sum = 0;
    bool angular = metric == COSINE || metric == CORRELATION;
    if (!angular && metric != MINKOWSKI)
        return metric == EUCLIDEAN ? sqrt(a * stretch) : a * stretch;
    for (Index k = 0; k < columns; k++) {
        double x = xs[k], y = ys[k];
        if (x != x || y != y) continue;
        if (angular)
            x -= a, y -= b, xy += x * y, xx += x * x, yy += y * y, x_sum += x, y_sum += y;
        else if (x != y)
            xy += pow(fabs(x - y) / a, p);
    }
    if (!angular) return a * pow(xy * stretch, 1 / p);
    if (metric == CORRELATION)
        xy -= x_sum * y_sum / count, xx -= x_sum * x_sum / count, yy -= y_sum * y_sum / count;
    return greater(2 - 2 * xy / (sqrt(xx) * sqrt(yy)), 0.0);  // as between unit rows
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
    if (points.layout == IRREGULAR || points.layout == GAPS)
        return irregular(x, y, points.values.columns, points.metric, points.parameter);
    double total = 0;
    for (Index k = 0; k < points.values.columns; k++)
        total = points.layout == BITS ? total + differing_bits(x[k], y[k])
                                      : fold(points.metric, total, x[k], y[k]);
    return points.layout == BITS ? from_counts(points, a, b, total)
                                 : finished(points.metric, total);
}
