// Float16 copies of centres, and the bounds that their products on tensor cores give.
//
// Products give lower bounds only. Centres are moved, scaled and clipped, which shortens no
// distance but by the scale, and then rounded to float16. Let a and b be the rounded centres, e_a
// and e_b the lengths of what rounding took (measured, not estimated), v the variances, and t =
// 2^-10. Then
//
//   distance >= |a - b| - e_a - e_b, and (x - e)^2 >= (1 - t) (x^2 - e^2 / t), so
//   distance^2 + v_a + v_b >= (1 - t) (|a - b|^2 + v_a + v_b - (2 / t) (e_a^2 + e_b^2)).
//
// Products of float16 are exact in float32. Tensor cores align the terms of a sum to the largest
// and cut them off, losing under 2^-23 of that term from each, and as much again from the result
// (Fasi, Higham, Mikaitis and Pranesh 2021). With at most two such cuts a coordinate, twice the dot
// product is off by under 2 d 2^-23 N, where N = |a|^2 + |b|^2. The float32 steps after it are off
// by under 8 2^-24 of the norms and 2^-21 of the score. So it is enough to take (d + 16) 2^-21 off
// each squared length and variance, and 2^-18 more off the factors above. No float16 here is
// subnormal, and FLUSHED outweighs every float32 that -ftz could take for zero.

#define KEPT (1 - 0x1p-10 - 0x1p-18)
#define ROUNDING_WEIGHT (0x1p11 * (1 + 0x1p-18))
#define FLUSHED 1e-20
#define PADDING 1e30f  // the norm of a row that is no cluster

struct Frame {
    const double* origin;
    double scale;

    // What turns a bound between copies into one on the score, or on its square.
    INLINE double unit() const { return 2 * KEPT / (scale * scale); }
};

struct alignas(8) Traits {
    float norm;  // half a lower bound on the squared length plus the variance
    float divisor;
};

// Round to float16, in place, and give the bits.
INLINE unsigned to_half(double& value) {
    unsigned bits = (__float_as_uint(float(value)) + 0x1000) & ~0x1FFFu;
    bool tiny = fabs(value) < 0x1p-14;
    value = tiny ? 0.0 : double(__uint_as_float(bits));
    return tiny ? 0 : (bits >> 16 & 0x8000) | (((bits & 0x7FFFFFFF) >> 13) - (112 << 10));
}

// A whole warp copies one centre, padded with zeros to `depth`; slot -1 is all padding. A lane
// gives coordinates k and k + 1 to put(k, word).
template <class Put>
INLINE Traits quantize_row(const Clusters& clusters, const Frame& frame, Index slot, Index depth,
                           Put put) {
    Index d = clusters.points.values.columns;
    bool has_residue = slot >= 0 && clusters.residue_norm[slot] > 0;
    double length = 0, error = 0, scale = frame.scale;
    for (Index k = 2 * lane_index(); k < depth; k += 64) {
        unsigned word = 0;
        for (int i = 0; i < 2 && slot >= 0 && k + i < d; i++) {
            double value = clusters.points.values[slot][k + i] - frame.origin[k + i];
            value = (has_residue ? value + clusters.residue[slot][k + i] : value) * scale;
            double rounded = value = lesser(greater(value, -32768.0), 32768.0);
            word |= to_half(rounded) << 16 * i;
            length += rounded * rounded, error += (value - rounded) * (value - rounded);
        }
        put(k, word);
    }
    length = across_warp(length, false), error = across_warp(error, false);
    if (slot < 0) return {PADDING, 0.5f};
    double variance = lesser(clusters.variance[slot] * scale * scale, 1e20);
    double norm =
        (length + variance) * (1 - (d + 16) * 0x1p-21) - ROUNDING_WEIGHT * error - FLUSHED;
    return {float(norm / 2), float(clusters.divisor[slot])};
}

INLINE float bound_between(Traits a, Traits b, float product) {
    return fmaxf(b.norm - product + a.norm, 0.0f) / (a.divisor + b.divisor);
}

#define SUMS "{%0, %1, %2, %3}"
#define MMA(shape, a, b, c) \
    "mma.sync.aligned." shape ".row.col.f32.f16.f16.f32 " SUMS ", " a ", " b ", " c ";"
#if __CUDA_ARCH__ >= 800
#define MULTIPLY(added) MMA("m16n8k16", "{%4, %5, %6, %7}", "{%8, %9}", added)
#else
#define MULTIPLY(added) \
    MMA("m16n8k8", "{%4, %5}", "{%8}", added) MMA("m16n8k8", "{%6, %7}", "{%9}", SUMS)
#endif

// sums += a (16 x 16) times b (16 x 8), spread over the warp as PTX lays out mma.m16n8k16. The
// first of a series takes the sums for 0, which spares setting them.
INLINE void multiply_add(float (&sums)[4], const uint4& a, unsigned b0, unsigned b1,
                         bool first = false) {
    if (first)
        asm volatile(MULTIPLY("{%10, %10, %10, %10}")
                     : "=f"(sums[0]), "=f"(sums[1]), "=f"(sums[2]), "=f"(sums[3])
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1), "f"(0.0f));
    else
        asm volatile(MULTIPLY(SUMS)
                     : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                     : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}
