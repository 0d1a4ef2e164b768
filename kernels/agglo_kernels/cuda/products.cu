// Neighbour search in many dimensions: float16 products on tensor cores, fused with the selection.
//
// The lists get lower bounds only. Centres are moved, scaled and clipped, which shortens no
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

// Rows in the order that the lanes load them: by panel of PANEL rows, step of 16 coordinates, group
// of 16 rows, lane. The last panel is padded with rows whose slot is -1.
struct Quantized {
    Table<uint4> panels;
    Table<float> traits;  // half a lower bound on the squared length plus the variance; the divisor
    const Index* slots;
    const int* groups;
};

// Round to float16, in place, and give the bits.
INLINE unsigned to_half(double& value) {
    unsigned bits = (__float_as_uint(float(value)) + 0x1000) & ~0x1FFFu;
    bool tiny = fabs(value) < 0x1p-14;
    value = tiny ? 0.0 : double(__uint_as_float(bits));
    return tiny ? 0 : (bits >> 16 & 0x8000) | (((bits & 0x7FFFFFFF) >> 13) - (112 << 10));
}

// A warp has one row, and a lane two neighbouring coordinates at a time.
KERNEL quantize(Clusters clusters, Quantized quantized, const double* origin, double scale,
                   Index of_targets) {
    Index row = warp_index();
    if (row >= quantized.traits.rows) return;
    Index slot = quantized.slots[row], d = clusters.points.values.columns;
    bool has_residue = slot >= 0 && clusters.residue_norm[slot] > 0;
    unsigned* panel = (unsigned*)quantized.panels[row / PANEL];
    double length = 0, error = 0;
    for (Index k = 2 * lane_index(); k < quantized.panels.columns / 8; k += 64) {
        unsigned word = 0;
        for (int i = 0; i < 2 && slot >= 0 && k + i < d; i++) {
            double value = clusters.points.values[slot][k + i] - origin[k + i];
            value = (has_residue ? value + clusters.residue[slot][k + i] : value) * scale;
            double rounded = value = lesser(greater(value, -32768.0), 32768.0);
            word |= to_half(rounded) << 16 * i;
            length += rounded * rounded, error += (value - rounded) * (value - rounded);
        }
        Index lane = row % 8 * 4 + k % 8 / 2, lower = row / 8 % 2, later = k / 8 % 2;
        Index part = of_targets ? 2 * lower + later : 2 * later + lower;
        panel[((k / 16 * 4 + row % PANEL / 16) * 32 + lane) * 4 + part] = word;
    }
    length = across_warp(length, false), error = across_warp(error, false);
    if (lane_index()) return;
    double variance = slot < 0 ? 0.0 : lesser(clusters.variance[slot] * scale * scale, 1e20);
    double norm = (length + variance) * (1 - (d + 16) * 0x1p-21) - ROUNDING_WEIGHT * error - FLUSHED;
    quantized.traits[row][0] = slot < 0 ? 1e30f : float(norm / 2);
    quantized.traits[row][1] = slot < 0 ? 0.5f : float(clusters.divisor[slot]);
}

// sums += a (16 x 16) times b (16 x 8), spread over the warp as PTX lays out mma.m16n8k16.
#ifdef __CUDA_ARCH__
INLINE void multiply_add(float (&sums)[4], const uint4& a, unsigned b0, unsigned b1) {
    asm volatile(
#if __CUDA_ARCH__ >= 800
        "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
#else
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
#endif
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}
#endif

// The queries' panel stays in the L1 cache, which the targets pass by.
INLINE void multiply_panels(const uint4* queries, const uint4* targets, int size,
                            float (&sums)[4][8][4]) {
#pragma unroll 1
    for (int at = lane_index(); at < size; at += 256) {
        uint4 a[8], b[8];
#pragma unroll
        for (int i = 0; i < 8; i++) b[i] = __ldcg(targets + at + 32 * i);
#pragma unroll
        for (int i = 0; i < 8; i++) a[i] = __ldg(queries + at + 32 * i);
#pragma unroll
        for (int j = 0; j < 8; j++)
#pragma unroll
            for (int i = 0; i < 4; i++) {
                multiply_add(sums[i][j % 4 * 2], a[j / 4 * 4 + i], b[j].x, b[j].y);
                multiply_add(sums[i][j % 4 * 2 + 1], a[j / 4 * 4 + i], b[j].z, b[j].w);
            }
    }
}

// What a warp has found for its queries, in the units of the float16 copies.
struct Shortlists {
    float bound[SHORT_LIST][PANEL];
    int other[SHORT_LIST][PANEL];

    INLINE void insert(int row, int entry, float value) {
        int place = SHORT_LIST - 1;
        if (!(value < bound[place][row])) return;
#pragma unroll 1
        for (; place > 0 && value < bound[place - 1][row]; place--)
            bound[place][row] = bound[place - 1][row], other[place][row] = other[place - 1][row];
        bound[place][row] = value, other[place][row] = entry;
    }
};

// What each stream found: a row for each query, with SHORT_LIST entries for each stream.
struct Candidates {
    Table<float> bound;
    Table<int> other;
    double unit;  // a bound times this is a score, or its square
    Index rooted;
};

// A block has one panel of queries. Each warp takes its own stream of the targets' panels and keeps
// its own lists, so warps never wait for each other.
KERNEL __launch_bounds__(32 * STREAMS, 2)
    filter_pairs(Quantized queries, Quantized targets, Neighbours lists, Candidates out) {
    __shared__ Shortlists all[STREAMS];
    Shortlists& found = all[threadIdx.x / 32];
    int lane = lane_index(), streams = int(out.bound.columns / SHORT_LIST);
    int stream = blockIdx.x / int(queries.panels.rows) * STREAMS + threadIdx.x / 32;
    Index top = Index(blockIdx.x % int(queries.panels.rows)) * PANEL;
    for (int row = lane; row < PANEL; row += 32) {
        Index slot = queries.slots[top + row];
        double radius = slot < 0 ? 0.0 : lists.bound[slot][lists.bound.columns - 1];
        float limit =
            float(radius / (out.unit * KEPT) * (out.rooted ? radius : 1.0) * 1.000001 + 1e-37);
        for (int place = 0; place < SHORT_LIST; place++)
            found.bound[place][row] = slot < 0 ? 0.0f : limit, found.other[place][row] = -1;
    }
    __syncwarp();

    for (Index panel = stream; panel < targets.panels.rows; panel += streams) {
        float sums[4][8][4] = {};
        multiply_panels(queries.panels[top / PANEL], targets.panels[panel],
                        int(queries.panels.columns), sums);
        // A lane has rows lane / 4 + 8 i, and columns left + 8 j and the next.
        Index left = panel * PANEL + lane % 4 * 2;
        float4 columns[8];
#pragma unroll
        for (int j = 0; j < 8; j++)
            columns[j] = __ldg((const float4*)targets.traits.values + left / 2 + 4 * j);
#pragma unroll
        for (int i = 0; i < 8; i++) {
            int row = lane / 4 + 8 * i;
            float2 own = __ldg((const float2*)queries.traits.values + top + row);
            float limit = found.bound[SHORT_LIST - 1][row], room = fmaf(limit, own.y, -own.x);
            float gap[16], excess[16], least = float(ENDLESS);
#pragma unroll
            for (int c = 0; c < 16; c++) {
                const float4& pair = columns[c / 2];
                gap[c] = (c % 2 ? pair.z : pair.x) - sums[i / 2][c / 2][i % 2 * 2 + c % 2];
                excess[c] = fmaf(-limit, c % 2 ? pair.w : pair.y, gap[c]);
                least = fminf(least, excess[c]);
            }
            if (!__any_sync(WHOLE_WARP, least <= room)) continue;

            float spilled[16];  // indexed at run time, which would take `gap` out of the registers
            unsigned near = 0;
            int group = __ldg(queries.groups + top + row);
#pragma unroll
            for (int c = 0; c < 16; c++) {
                bool rival = __ldg(targets.groups + left + c / 2 * 8 + c % 2) != group;
                spilled[c] = gap[c], near |= unsigned(rival && excess[c] <= room) << c;
            }
            if (!__any_sync(WHOLE_WARP, near)) continue;
            __syncwarp();
#pragma unroll 1
            for (int turn = 0; turn < 4; turn++) {  // four lanes share a row
                for (; lane % 4 == turn && near; near &= near - 1) {
                    int c = __ffs(near) - 1;
                    Index column = left + c / 2 * 8 + c % 2;
                    int other = int(targets.slots[column]);
                    float divisor = own.y + targets.traits[column][1];
                    if (other >= 0)
                        found.insert(row, other, fmaxf(spilled[c] + own.x, 0.0f) / divisor);
                }
                __syncwarp();
            }
        }
    }
    for (int entry = lane; entry < PANEL * SHORT_LIST; entry += 32) {
        int row = entry / SHORT_LIST, place = entry % SHORT_LIST;
        out.bound[top + row][stream * SHORT_LIST + place] = found.bound[place][row];
        out.other[top + row][stream * SHORT_LIST + place] = found.other[place][row];
    }
}

// A stream whose list is full has left out no lower bound than its last, which limits the radius.
KERNEL collect(Quantized queries, Candidates found, Neighbours lists) {
    Index row = thread_index();
    if (row >= found.bound.rows || queries.slots[row] < 0) return;
    List list;
    list.load(lists, queries.slots[row]);
    for (Index first = 0; first < found.bound.columns; first += SHORT_LIST)
        for (int i = 0; i < SHORT_LIST && found.other[row][first + i] >= 0; i++) {
            double bound = found.bound[row][first + i] * KEPT * found.unit;
            bound = found.rooted ? sqrt(bound) : bound;
            if (bound > list.radius()) break;
            list.insert(found.other[row][first + i], bound, false);
            if (i < SHORT_LIST - 1) continue;
            int kept = 0;
            while (kept < list.length && list.bound[kept] <= bound) kept++;
            list.cut(kept, bound);
        }
    list.store(lists);
}
