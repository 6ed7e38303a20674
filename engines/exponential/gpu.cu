// Products of one matrix with the state, for as many steps as stay within the bounds.
//
// One block runs on each multiprocessor and has an equal share of the rows. The blocks meet at a
// barrier after each step, so a march is one launch, and the host waits only for its end.
// `layout.py` describes the vector. Its first `visible` rows are mirrored in the host's memory,
// which is also where the inputs come from.

typedef long long Word;

constexpr int WARP = 32;
constexpr int PARTS = 4;  // of a row, so that every warp has work
constexpr double UNBOUNDED = 0x1p200;

struct Meeting {
    unsigned long long arrivals;
    Word failed;  // the number of the last product that left its bounds
};

__device__ double warp_sum(double value) {
    for (int apart = WARP / 2; apart; apart /= 2) value += __shfl_xor_sync(~0u, value, apart);
    return value;
}

__device__ double dense_part(const double* row, const double* state, int pitch, int part) {
    const double2* entries = reinterpret_cast<const double2*>(row);
    const double2* weights = reinterpret_cast<const double2*>(state);
    double even = 0, odd = 0;
#pragma unroll 8
    for (int pair = part * WARP + threadIdx.x % WARP; pair < pitch / 2; pair += PARTS * WARP) {
        const double2 entry = __ldg(entries + pair);
        even += entry.x * weights[pair].x;
        odd += entry.y * weights[pair].y;
    }
    return even + odd;
}

__device__ double sparse_part(
    const double* values, const Word* columns, Word first, Word end, const double* state, int part
) {
    double sum = 0;
    for (Word at = first + part * WARP + threadIdx.x % WARP; at < end; at += PARTS * WARP)
        sum += values[at] * state[columns[at]];
    return sum;
}

// Waits for all blocks to finish this product. True if it stayed within its bounds.
__device__ bool meet(Meeting* meeting, Word number) {
    __shared__ bool inside;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(&meeting->arrivals, 1);
        volatile Meeting* shared = meeting;
        while (shared->arrivals < number * gridDim.x) {}
        __threadfence();
        inside = shared->failed != number;
    }
    __syncthreads();
    return inside;
}

// `earlier` counts the products of earlier launches. `done` receives how many stayed in bounds.
extern "C" __global__ void __launch_bounds__(1024) march(
    const double* values, const Word* columns, const Word* starts,
    Word present, Word rows, Word steps, Word earlier,
    double* vectors, double* mirrors, const double* bounds, double* trace,
    Meeting* meeting, Word* done,
    Word height, Word probes, Word state_row, Word visible, Word width, Word pitch
) {
    extern __shared__ double2 memory[];
    double* state = reinterpret_cast<double*>(memory);
    double* parts = state + pitch;
    const int first = rows * blockIdx.x / gridDim.x;
    const int count = rows * (blockIdx.x + 1) / gridDim.x - first;

    // A thread finishes one row. The host's memory is far away, so its bounds are read once.
    const int row = first + threadIdx.x;
    const bool finishes = threadIdx.x < count, is_visible = finishes && row < visible;
    const double low = is_visible ? bounds[row] : -UNBOUNDED;
    const double high = is_visible ? bounds[height + row] : UNBOUNDED;

    Word step = 0;
    for (; step < steps; ++step, present ^= 1) {
        for (int column = threadIdx.x; column < pitch; column += blockDim.x) {
            const Word at = present * height + state_row + column;
            if (step == 0 && state_row + column < visible) state[column] = mirrors[at];
            else state[column] = column < width ? __ldcg(vectors + at) : 0;
        }
        __syncthreads();

        for (int item = threadIdx.x / WARP; item < count * PARTS; item += blockDim.x / WARP) {
            const Word own = first + item / PARTS;
            const int part = item % PARTS;
            const double sum = warp_sum(
                columns ? sparse_part(values, columns, starts[own], starts[own + 1], state, part)
                        : dense_part(values + own * pitch, state, pitch, part)
            );
            if (threadIdx.x % WARP == 0) parts[item] = sum;
        }
        __syncthreads();

        if (finishes) {
            double value = 0;
            for (int part = 0; part < PARTS; ++part) value += parts[threadIdx.x * PARTS + part];
            const Word at = (present ^ 1) * height + row;
            vectors[at] = value;
            if (!(low < value && value <= high)) meeting->failed = earlier + step + 1;
        }
        if (!meet(meeting, earlier + step + 1)) break;
        if (finishes && row < probes) trace[step * probes + row] = vectors[(present ^ 1) * height + row];
    }

    // The host sees the last vector that was accepted, and the one that was not.
    if (is_visible) {
        if (step > 0) mirrors[present * height + row] = vectors[present * height + row];
        if (step < steps) mirrors[(present ^ 1) * height + row] = vectors[(present ^ 1) * height + row];
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) *done = step;
}
