// Each kernel has one bug. The line before it gives the grid, the block and the fault expected,
// and the lines that its report must name end in `//!`.
// `in` holds distinct values, `out` zeros, and nothing has written `fresh`.
#define CASE(name) KERNEL name(int* in, int* out, int* fresh)
#define T ((int)threadIdx.x)
#define B ((int)blockIdx.x)
#define I (B * (int)blockDim.x + T)
#define FULL 0xffffffffu

// 1 64 RACE
CASE(reverse_without_barrier) {
    __shared__ int s[64];
    s[T] = in[T];  //!
    out[T] = s[63 - T];  //!
}
// 2 128 RACE
CASE(reduction_without_barrier_in_loop) {
    __shared__ int s[128];
    s[T] = in[I];
    __syncthreads();
    for (int step = 64; step; step /= 2)
        if (T < step) s[T] += s[T + step];  //!
    if (T == 0) out[B] = s[0];
}
// 1 64 RACE
CASE(one_warp_agrees_and_another_reads_too_soon) {
    __shared__ int total;
    if (T < 32) total = __reduce_add_sync(FULL, in[T]);  //!
    out[T] = total;  //!
}
// 3 32 RACE
CASE(two_blocks_agree_and_a_third_reads) {
    if (B < 2) out[0] = 4;  //!
    else out[I] = out[0];  //!
}
// 1 64 RACE
CASE(last_warp_without_syncwarp) {
    __shared__ int s[64];
    s[T] = in[T];
    __syncthreads();
    for (int step = 32; step; step /= 2) {
        if (T < step) s[T] += s[T + step];  //!
        if (step == 32) __syncthreads();
    }
    if (T == 0) *out = s[0];
}
// 1 64 RACE
CASE(tile_reloaded_too_soon) {
    __shared__ int tile[64];
    int sum = 0;
    for (int k = 0; k < in[3]; k++) {
        tile[T] = in[k * 64 + T];  //!
        __syncthreads();
        for (int j = 0; j < 64; j++) sum += tile[j] * j;  //!
    }
    out[T] = sum;
}
// 1 64 RACE
CASE(scan_in_place) {
    __shared__ int s[64];
    s[T] = in[T];
    for (int step = 1; step < 64; step *= 2) {
        __syncthreads();
        if (T >= step) s[T] += s[T - step];  //!
    }
    out[T] = s[T];
}
// 1 64 RACE
CASE(syncwarp_for_syncthreads) {
    __shared__ int s[64];
    s[T] = in[T];  //!
    __syncwarp();
    out[T] = s[T ^ 32];  //!
}
// 1 32 RACE
CASE(syncwarp_of_the_wrong_half) {
    __shared__ int s[32];
    s[T] = in[T];  //!
    __syncwarp(T < 16 ? 0xffff : 0xffff0000);
    out[T] = s[T ^ 16];  //!
}
// 1 32 RACE
CASE(histogram_without_atomics) {
    out[in[T] % 4]++;  //!
}
// 2 1 RACE
CASE(blocks_store_their_index) {
    *out = B;  //!
}
// 4 32 RACE
CASE(stencil_in_place) {
    if (I > 0) in[I] += in[I - 1];  //!
}
// 2 32 RACE
CASE(syncthreads_for_a_grid_barrier) {
    fresh[I] = in[I];  //!
    __syncthreads();
    out[I] = fresh[63 - I];  //!
}
// 1 64 RACE
CASE(counter_cleared_without_barrier) {
    __shared__ int count;
    if (T == 0) count = 0;  //!
    atomicAdd(&count, 1);  //!
    __syncthreads();
    out[T] = count;
}
// 1 64 RACE
CASE(bins_read_before_all_have_counted) {
    __shared__ int bins[64];
    bins[T] = 0;
    __syncthreads();
    atomicAdd(&bins[in[T] * 7 % 64], 1);  //!
    out[T] = bins[T];  //!
}
// 1 64 RACE
CASE(maximum_read_before_all_have_offered) {
    __shared__ int best;
    if (T == 0) best = 0;
    __syncthreads();
    atomicMax(&best, in[T]);  //!
    out[T] = best;  //!
}
// 4 32 RACE
CASE(total_cleared_by_one_block) {
    if (I == 0) *in = 0;  //!
    __syncthreads();
    atomicAdd(in, 1);  //!
}
// 4 32 RACE
CASE(last_block_without_fence) {
    if (T) return;
    fresh[B] = in[B];  //!
    if (atomicAdd(out, 1) == 3)
        out[1] = fresh[0] + fresh[1] + fresh[2];  //!
}
// 2 1 RACE
CASE(block_fence_between_blocks) {
    if (B == 0) {
        out[1] = 7;  //!
        __threadfence_block();
        atomicExch(out, 1);
    } else {
        while (!atomicAdd(out, 0)) {}
        __threadfence();
        out[2] = out[1];  //!
    }
}
// 2 1 RACE
CASE(flag_before_data) {
    if (B == 0) {
        __threadfence();
        atomicExch(out, 1);
        out[1] = in[5];  //!
    } else {
        while (!atomicAdd(out, 0)) {}
        __threadfence();
        out[2] = out[1];  //!
    }
}
// 2 64 RACE
CASE(flag_before_the_whole_block_wrote) {
    if (B == 0) {
        out[64 + T] = in[T];  //!
        __threadfence();
        if (T == 0) atomicExch(out, 1);
    } else {
        while (!atomicAdd(out, 0)) {}
        fresh[T] = out[64 + T];  //!
    }
}
// 2 32 RACE
CASE(different_locks) {
    if (T) return;
    while (atomicCAS(out + 8 + B, 0, 1)) {}
    __threadfence();
    *out += in[1];  //!
    __threadfence();
    atomicExch(out + 8 + B, 0);
}
// 1 32 RACE
CASE(byte_under_a_word) {
    if (T == 0) *out = in[9];  //!
    if (T == 9) ((char*)out)[2] = 1;  //!
}
// 1 32 RACE
CASE(overlapping_vectors) {
    if (T < 8) ((int4*)out)[T] = ((int4*)in)[T];  //!
    if (T == 20) out[7] = -1;  //!
}
// 1 128 RACE
CASE(groups_with_their_own_barriers) {
    __shared__ int s[128];
    s[T] = in[T];  //!
    asm volatile("bar.sync %0, 64;" ::"r"(1 + T / 64) : "memory");
    out[T] = s[T ^ 64];  //!
}
// 1 64 RACE
CASE(barrier_before_the_copy_lands) {
    __shared__ int s[64];
    unsigned to = __cvta_generic_to_shared(s + T);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in + T) : "memory");
    __syncthreads();
    asm volatile("cp.async.wait_all;" ::: "memory");  //!
    out[T] = s[63 - T];  //!
}
// 1 32 RACE
CASE(first_to_mark_joins_a_queue) {
    int v = in[T] % 5;
    if (!out[v]) out[v] = 1, fresh[atomicAdd(out + 9, 1)] = v;  //!
}
// 1 32 RACE
CASE(first_to_mark_leaves_its_name) {
    int v = in[T] % 5;
    if (!out[v]) out[v] = T + 1;  //!
}
// 1 32 RACE
CASE(first_to_mark_counts_it) {
    int v = in[T] % 5, count = 0;
    if (!out[v]) out[v] = 1, count++;  //!
    fresh[T] = count;
}
// 1 32 RACE
CASE(word_atomic_on_a_byte_that_is_stored) {
    if (T % 2) ((char*)out)[T / 2] = 7;  //!
    else atomicAdd(out + T / 8, 1 << T / 2 % 4 * 8);  //!
}
// 1 32 RACE
CASE(asynchronous_copies_of_different_values) {
    __shared__ int s[32];
    unsigned to = __cvta_generic_to_shared(s + T / 2);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in + T) : "memory");  //!
    asm volatile("cp.async.wait_all;" ::: "memory");
}

// 1 32 UNWRITTEN_READ
CASE(garbage_compared_and_needed) {
    bool small = fresh[T] < 20;  //!
    if (small && T < 9) out[T] = 1;
}
// 1 32 UNWRITTEN_READ
CASE(copy_of_a_fresh_buffer) {
    out[T] = fresh[T];  //!
}
// 1 32 UNWRITTEN_READ
CASE(sum_into_a_fresh_buffer) {
    fresh[T] += in[T];  //!
}
// 1 32 UNWRITTEN_READ
CASE(counter_never_cleared) {
    __shared__ int count;
    atomicAdd(&count, 1);  //!
    __syncthreads();
    out[T] = count;
}
// 1 64 UNWRITTEN_READ
CASE(halo_never_loaded) {
    __shared__ int s[66];
    s[T + 1] = in[T];
    if (T == 0) s[0] = 0;
    __syncthreads();
    out[T] = s[T] + s[T + 1] + s[T + 2];  //!
}
// 1 64 UNWRITTEN_READ
CASE(shift_past_the_end) {
    __shared__ int s[65];
    s[T] = in[T];
    __syncthreads();
    out[T] = s[T + 1];  //!
}
// 1 64 UNWRITTEN_READ
CASE(tail_of_a_reduction) {
    __shared__ int s[64];
    if (T < 50) s[T] = in[T];
    for (int step = 32; step; step /= 2) {
        __syncthreads();
        if (T < step) s[T] += s[T + step];  //!
    }
    if (T == 0) *out = s[0];  //!
}
// 1 64 UNWRITTEN_READ
CASE(more_partials_than_warps) {
    __shared__ int partials[32];
    if (T % 32 == 0) partials[T / 32] = in[T];
    __syncthreads();
    int sum = partials[T % 32];  //!
    for (int step = 16; step; step /= 2) sum += __shfl_down_sync(FULL, sum, step);
    if (T == 0) *out = sum;  //!
}
// 2 32 UNWRITTEN_READ
CASE(shared_memory_of_the_block_before) {
    __shared__ int s[32];
    if (B == 0) s[T] = in[T];
    __syncthreads();
    out[I] = s[31 - T];  //!
}
// 1 32 UNWRITTEN_READ
CASE(fresh_index) {
    int index = fresh[T];  //!
    out[T] = in[index];  //!
}
// 1 32 UNWRITTEN_READ
CASE(fresh_loop_bound) {
    unsigned n = fresh[T], x = 1;  //!
    while (n--) x = x * x + 1;
    out[T] = x;
}
__noinline__ __device__ int twice(int x) { return 2 * x; }
// 1 32 UNWRITTEN_READ
CASE(through_a_call_and_a_local_array) {
    int values[8];
    for (int j = 0; j < 8; j++) values[j] = fresh[T + 32 * j];  //!
    out[T] = twice(values[in[T] % 8]);  //!
}
// 1 32 UNWRITTEN_READ
CASE(copy_never_waited_for) {
    __shared__ int s[32];
    unsigned to = __cvta_generic_to_shared(s + T);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in + T) : "memory");  //!
    __syncthreads();
    out[T] = s[T];  //!
}
// 1 32 UNWRITTEN_READ
CASE(copy_read_before_its_mbarrier_is_waited_for) {
    __shared__ int s[32];
    __shared__ long long mbarrier;
    unsigned to = __cvta_generic_to_shared(s + T), at = __cvta_generic_to_shared(&mbarrier);
    if (T == 0) asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(at) : "memory");
    __syncthreads();
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in + T) : "memory");  //!
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(at) : "memory");
    out[T] = s[T];  //!
    for (int done = 0; !done;)
        asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"(at) : "memory");
}
// 1 32 UNWRITTEN_READ
CASE(printed) {
    int x = fresh[T];  //!
    printf("%d\n", x);  //!
}

// 1 64 DIVERGENT_BARRIER
CASE(barrier_in_both_branches) {
    if (T < 32) {
        out[T] = 1;
        __syncthreads();  //!
        out[T + 64] = 3;
    } else {
        fresh[T] = in[T];
        __syncthreads();  //!
        atomicAdd(out + 200, 1);
    }
}
// 1 64 DIVERGENT_BARRIER
CASE(barrier_in_one_branch) {
    if (T < 16) __syncthreads();  //!
    out[T] = T;  //!
}
// 1 64 DIVERGENT_BARRIER
CASE(barrier_under_the_bounds_test) {
    __shared__ int s[64];
    if (T < 40) {
        s[T] = in[T];
        __syncthreads();  //!
        out[T] = s[39 - T];
    }
    __syncthreads();  //!
}
// 1 64 DIVERGENT_BARRIER
CASE(barrier_in_an_uneven_loop) {
    for (int j = T; j < in[100]; j += 64) {
        fresh[j] = in[j];
        __syncthreads();  //!
    }
    out[T] = 1;  //!
}
// 1 64 DIVERGENT_BARRIER
CASE(value_chosen_by_a_branch_with_a_barrier) {
    __shared__ int s[64];
    int v = 0;
    if (T < in[40]) {
        s[T] = in[T];
        __syncthreads();  //!
        v = s[T ^ 1];
    } else {
        fresh[T] = 0;
    }
    out[T] = v;  //!
}
// 1 64 DIVERGENT_BARRIER
CASE(bounds_tested_again_after_the_barrier) {
    __shared__ int s[64];
    bool inside = T < in[40];
    if (inside) {
        s[T] = in[T];
        __syncthreads();  //!
    }
    if (inside) out[T] = s[T ^ 1];
    else fresh[T] = -1;  //!
}
__device__ void swap_pairs(int* values, int n) {
    __shared__ int s[64];
    if (T >= n) {
        values[T] = values[T + 64];
        return;
    }
    s[T] = values[T];
    __barrier_sync(0);
    values[T] = s[T ^ 1];
}
// 1 64 DIVERGENT_BARRIER
CASE(early_return_from_a_function_is_no_exit) {
    swap_pairs(in, in[140] - 100);  //!
    out[T] = 1;  //!
}
__noinline__ __device__ void meet() { __syncthreads(); }
// 1 64 DIVERGENT_BARRIER
CASE(barrier_in_a_function_called_from_both_branches) {
    if (T < 32) {
        out[T] = 1;
        meet();  //!
        out[T + 64] = 3;
    } else {
        fresh[T] = in[T];
        meet();  //!
        atomicAdd(out + 200, 1);
    }
}

// 1 32 WRONG_MASK
CASE(caller_not_in_its_mask) {
    out[T] = __ballot_sync(0xffff, in[T] & 1);  //!
}
// 1 32 WRONG_MASK
CASE(shuffle_from_outside_the_mask) {
    if (T < 16) out[T] = __shfl_down_sync(0xffff, in[T], 8);  //!
}
// 1 32 WRONG_MASK
CASE(shuffle_from_a_lane_that_exited) {
    if (T >= 20) return;
    int sum = in[T];
    for (int step = 16; step; step /= 2) sum += __shfl_down_sync(FULL, sum, step);  //!
    if (T == 0) *out = sum;  //!
}
// 1 32 WRONG_MASK
CASE(lanes_disagree) {
    out[T] = __any_sync(T < 16 ? 0xffff : FULL, in[T] & 1);  //!
}
// 1 32 WRONG_MASK
CASE(lanes_disagree_and_wait_for_ever) {
    out[T] = __any_sync(T < 16 ? 0x1ffff : FULL, in[T] & 1);  //!
}
// 1 32 WRONG_MASK
CASE(full_mask_in_a_branch) {
    if (T < 16) out[T] = __shfl_xor_sync(FULL, in[T], 1);  //!
    fresh[T] = 1;  //!
}
// 1 64 WRONG_MASK
CASE(full_mask_in_a_branch_before_a_barrier) {
    if (T < 16) out[T] = __shfl_xor_sync(FULL, in[T], 1);  //!
    __syncthreads();  //!
}
// 1 32 WRONG_MASK
CASE(ballot_under_the_bounds_test) {
    int votes = 0;
    if (T < in[20]) votes = __ballot_sync(FULL, in[T] & 1);  //!
    out[T] = votes;  //!
}
// 1 32 WRONG_MASK
CASE(shuffle_under_the_bounds_test) {
    int v = in[T];
    if (T < in[20]) v = __shfl_sync(FULL, v, 0);  //!
    out[T] = v;  //!
}
