// Correct kernels that a sanitizer could mistake for wrong ones. The line before each gives the
// grid, the block and what `out[0]` must then hold.
// `in` holds 0, 1, 2 and so on, `out` zeros, and nothing has written `fresh`.
#define CASE(name) KERNEL name(int* in, int* out, int* fresh)
#define T ((int)threadIdx.x)
#define B ((int)blockIdx.x)
#define I (B * (int)blockDim.x + T)
#define FULL 0xffffffffu

// 1 64 sum(range(64))
CASE(last_warp_with_syncwarp) {
    __shared__ int s[64];
    s[T] = in[T];
    __syncthreads();
    if (T >= 32) return;
    for (int step = 32; step; step /= 2) {
        int sum = s[T] + s[T + step];
        __syncwarp();
        s[T] = sum;
        __syncwarp();
    }
    if (T == 0) *out = s[0];
}
// 1 32 sum(range(32))
CASE(volatile_warp_reduction) {
    __shared__ volatile int s[48];
    s[T] = in[T];
    for (int step = 16; step; step /= 2) s[T] += s[T + step];
    if (T == 0) *out = s[0];
}
// 1 32 24
CASE(order_passed_from_group_to_group) {
    __shared__ int s[32];
    s[T] = in[T];
    __syncwarp(0xffu << T / 8 * 8);
    if (T % 8 == 0) __syncwarp(0x01010101);
    if (T == 0) *out = s[25] - s[1];
}
// 1 64 1
CASE(collective_as_syncwarp) {
    __shared__ int s[64];
    s[T] = in[T];
    if (__any_sync(FULL, 1)) out[T] = s[T ^ 1];
}
// 1 128 sum(range(4))
CASE(spare_lanes_shuffle_garbage) {
    __shared__ int partials[32];
    if (T % 32 == 0) partials[T / 32] = in[T / 32];
    __syncthreads();
    int sum = partials[T % 32];
    for (int step = 2; step; step /= 2) sum += __shfl_down_sync(FULL, sum, step);
    if (T == 0) *out = sum;
}
// 1 32 sum(range(20))
CASE(guarded_shuffle_with_a_ballot_mask) {
    unsigned mask = __ballot_sync(FULL, T < 20);
    if (T >= 20) return;
    int sum = in[T];
    for (int step = 16; step; step /= 2) {
        int other = __shfl_down_sync(mask, sum, step);
        if (T + step < 20) sum += other;
    }
    if (T == 0) *out = sum;
}
// 1 48 1
CASE(full_mask_in_a_short_warp) {
    out[T] = __shfl_xor_sync(FULL, in[T], 1);
}
// 1 64 39
CASE(early_return_before_a_barrier) {
    __shared__ int s[64];
    if (T >= in[40]) {
        out[T] = 0;
        return;
    }
    s[T] = in[T];
    __syncthreads();
    out[T] = s[39 - T];
}
// 1 64 sum(range(64))
CASE(threads_leave_round_by_round) {
    __shared__ int s[64];
    s[T] = in[T];
    for (int step = in[32]; step; step /= 2) {
        __syncthreads();
        if (T >= step) return;
        s[T] += s[T + step];
    }
    *out = s[0];
}
// 4 64 1
CASE(everyone_raises_the_same_flag) {
    __shared__ int found;
    if (T == 0) found = 0;
    __syncthreads();
    if (in[T] % 3 == 0) found = 1;
    __syncthreads();
    if (found) *out = 1;
}
// 2 64 7
CASE(everyone_stores_a_value_and_reads_it) {
    __shared__ int s[2];
    s[in[1]] = in[7];
    __syncwarp();
    out[I] = s[in[T] >= 0];
}
// 1 64 0
CASE(relaxation_rewrites_the_pivot_row) {
    int row = T / 8, column = T % 8;
    for (int k = 0; k < 8; k++) {
        in[T] = min(in[T], in[row * 8 + k] + in[k * 8 + column]);
        __syncthreads();
    }
}
// 2 64 0x03020100
CASE(neighbouring_bytes) {
    __shared__ __align__(4) char bytes[64];
    bytes[T] = in[T];
    ((short*)fresh)[I] = 1;
    __syncthreads();
    if (T < 16) out[I] = ((int*)bytes)[T];
}
struct Padded { char tag; double weight; int id; };
// 1 32 31
CASE(struct_with_padding) {
    __shared__ Padded s[32];
    s[T].tag = 1, s[T].weight = 2, s[T].id = in[T];
    __syncthreads();
    Padded* copies = (Padded*)fresh;
    copies[T] = s[31 - T];
    __syncthreads();
    copies[32 + T] = copies[T ^ 1];
    __syncthreads();
    out[T] = copies[32 + (T ^ 1)].id;
}
struct Bits { unsigned low : 4, high : 4; };
// 1 32 5
CASE(bit_fields) {
    __shared__ Bits s[32];
    s[T].low = in[5];
    __syncthreads();
    out[T] = s[31 - T].low;
}
// 1 32 93
CASE(vector_with_a_spare_member) {
    __shared__ int4 s[32];
    s[T].x = s[T].y = s[T].z = in[T];
    __syncthreads();
    int4 v = s[31 - T];
    s[31 - T].w = 0;
    out[T] = v.x + v.y + v.z;
}
// 1 64 1
CASE(garbage_loaded_and_not_chosen) {
    __shared__ int s[128];
    s[T] = in[T];
    __syncthreads();
    int next = s[T + 1], spare = fresh[T];
    out[T] = T < 63 ? next : T > 99 ? spare : 0;
}
// 1 64 9
CASE(tile_with_unused_garbage) {
    __shared__ int s[64];
    if (T < 10) fresh[T] = in[T];
    s[T] = fresh[T];
    __syncthreads();
    if (T < 10) out[T] = s[9 - T];
}
// 4 64 256
CASE(histogram) {
    __shared__ int bins[8];
    if (T < 8) bins[T] = 0;
    __syncthreads();
    atomicAdd(&bins[in[I] % 8], 1);
    __syncthreads();
    if (T < 8) atomicAdd(out, bins[T]);
}
// 4 32 sum(range(128))
CASE(compare_and_swap_loop) {
    int old = *out, assumed;
    do old = atomicCAS(out, assumed = old, old + in[I]);
    while (old != assumed);
}
// 4 32 127
CASE(test_before_an_atomic_maximum) {
    if (in[I] > *out) atomicMax(out, in[I]);
}
// 4 64 128
CASE(compaction) {
    if (in[I] % 2) fresh[atomicAdd(out, 1)] = in[I];
}
// 8 64 sum(range(512))
CASE(last_block_done) {
    __shared__ bool last;
    fresh[I] = in[I];
    __threadfence();
    __syncthreads();
    if (T == 0) last = atomicInc((unsigned*)out + 1, gridDim.x) == gridDim.x - 1;
    __syncthreads();
    if (!last) return;
    for (int j = T; j < 512; j += 64) atomicAdd(out, fresh[j]);
    if (T == 5) out[1] = 0;
}
// 3 40 sum(range(120))
CASE(spin_lock) {
    while (atomicCAS(out + 1, 0, 1)) {}
    __threadfence();
    *out += in[I];
    __threadfence();
    atomicExch(out + 1, 0);
}
// 3 40 sum(range(120))
CASE(spin_lock_opened_by_a_plain_store) {
    while (atomicExch(out + 1, 1)) {}
    __threadfence();
    *out += in[I];
    __threadfence();
    out[1] = 0;
}
// 1 64 sum(range(64))
CASE(spin_lock_in_shared_memory) {
    __shared__ int lock, total;
    if (T == 0) lock = total = 0;
    __syncthreads();
    while (atomicCAS(&lock, 0, 1)) {}
    total += in[T];
    atomicExch(&lock, 0);
    __syncthreads();
    *out = total;
}
// 1 64 9
CASE(volatile_flag_between_warps) {
    __shared__ int data;
    __shared__ volatile int ready;
    if (T == 0) ready = 0;
    __syncthreads();
    if (T == 63) {
        data = in[9];
        __threadfence_block();
        ready = 1;
    } else if (T == 0) {
        while (!ready) {}
        __threadfence_block();
        *out = data;
    }
}
// 6 32 sum(range(6))
CASE(chain_from_the_last_block_to_the_first) {
    volatile int* flags = out + 8;
    if (T == 0 && B < 5) while (!flags[B + 1]) {}
    __syncthreads();
    if (T == 7) *out += in[B];
    __syncthreads();
    if (T == 0) __threadfence(), flags[B] = 1;
}
// 2 32 9
CASE(release_and_acquire) {
    if (I == 32) {
        *fresh = in[9];
        asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(out + 1) : "memory");
    } else if (I == 0) {
        for (int seen = 0; !seen;)
            asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(out + 1) : "memory");
        *out = *fresh;
    }
}
__device__ void grid_barrier(int* count, int target) {
    __syncthreads();
    if (T == 0) {
        __threadfence();
        atomicAdd(count, 1);
        while (*(volatile int*)count < target) {}
        __threadfence();
    }
    __syncthreads();
}
// 8 64 3 * 65
CASE(rounds_between_grid_barriers) {
    for (int round = 0; round < 3; round++) {
        int next = in[(I + 65) % 512];
        grid_barrier(out + 1, (2 * round + 1) * 8);
        in[I] = next;
        grid_barrier(out + 1, (2 * round + 2) * 8);
    }
    if (I == 0) *out = *in;
}
// 1 64 sum(31 + 32 * k for k in range(4))
CASE(producer_and_consumer_warps) {
    __shared__ int s[32];
    for (int k = 0; k < 4; k++) {
        if (T >= 32) {
            if (k) asm volatile("bar.sync 2, 64;" ::: "memory");
            s[T - 32] = in[32 * k + T - 32];
            asm volatile("bar.arrive 1, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            out[T] += s[31 - T];
            if (k < 3) asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
}
// 1 64 63
CASE(unaligned_barrier_from_two_places) {
    __shared__ int s[64];
    if (T < 32) {
        s[T] = 0;
        __barrier_sync(0);
        out[T] = s[63 - T];
    } else {
        s[T] = in[T];
        __barrier_sync(0);
    }
}
// 2 64 63
CASE(asynchronous_copy) {
    __shared__ int s[64];
    unsigned to = __cvta_generic_to_shared(s + T);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in + T) : "memory");
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    out[I] = s[63 - T];
}
// 2 32 31
CASE(memory_from_malloc) {
    __shared__ int* block;
    if (T == 0) block = (int*)malloc(128);
    __syncthreads();
    block[T] = in[T];
    __syncthreads();
    out[I] = block[31 - T];
    __syncthreads();
    if (T == 0) free(block);
}
__device__ int tally;
__constant__ int weights[2] = {3, 4};
// 1 1 4
CASE(module_variables) {
    *out = tally + weights[in[1]];
    tally = 0;
}
// 3 40 120
CASE(ticket_lock) {
    int ticket = atomicAdd(out + 1, 1);
    while (*(volatile int*)(out + 2) != ticket) {}
    __threadfence();
    *out += 1;
    __threadfence();
    atomicAdd(out + 2, 1);
}
// 4 64 86
CASE(one_atomic_for_the_active_lanes) {
    if (in[I] % 3) return;
    unsigned active = __activemask();
    int leader = __ffs(active) - 1, base;
    if (T % 32 == leader) base = atomicAdd(out, __popc(active));
    fresh[__shfl_sync(active, base, leader) + __popc(active & (1u << T % 32) - 1)] = I;
}
struct __align__(32) Roomy { int value; };
// 1 8 3
CASE(struct_that_is_mostly_padding) {
    Roomy* items = (Roomy*)fresh;
    items[T].value = in[3];
    __syncthreads();
    items[8 + T] = items[7 - T];
    __syncthreads();
    out[T] = items[15 - T].value;
}
// 1 64 0
CASE(early_return_whose_store_is_merged_with_the_last) {
    __shared__ int s[64];
    if (T >= in[40]) {
        out[T] = in[T];
        return;
    }
    s[T] = in[T];
    __syncthreads();
    fresh[T] = s[T ^ 1];
    out[T] = in[T];
}
// 1 64 1 + 65
CASE(early_return_from_the_middle_of_a_loop) {
    __shared__ int s[64];
    int sum = 0;
#pragma unroll 1
    for (int first = 0; first < in[100]; first += 64) {
        if (first + T >= in[100]) {
            out[T] = -1;
            return;
        }
        s[T] = in[first + T];
        __syncthreads();
        sum += s[T ^ 1];
        __syncthreads();
    }
    out[T] = sum;
}
// 1 64 193
CASE(uneven_loop_that_is_unrolled) {
    __shared__ int s[64];
    for (int j = T, n = in[200]; j < n; j += 64) {
        s[T] = in[j];
        __syncthreads();
        out[T] = s[T ^ 1];
        __syncthreads();
    }
}
// 2 32 1
CASE(mark_what_is_not_marked) {
    int v = in[I] % 5;
    if (!out[v]) out[v] = 1;
}
// 2 32 1
CASE(level_of_a_breadth_first_search) {
    int level = gridDim.y - 1;
    if (out[I] != level) return;
    int neighbour = in[I + 5] % 5;
    if (out[neighbour] < 1) out[neighbour] = level + 1, *fresh = 1;
}
// 1 32 0x01020102
CASE(word_atomic_on_one_byte) {
    if (T % 2) ((char*)out)[T] = 1;
    else atomicAdd(out + T / 4, 2 << T % 4 * 8);
}
// 1 32 0x01020102
CASE(compare_and_swap_of_one_byte) {
    int *word = out + T / 4, shift = T % 4 * 8;
    if (T % 2) ((char*)out)[T] = 1;
    else for (int old = *word, assumed = ~old; old != assumed;)
        old = atomicCAS(word, assumed = old, old & ~(255 << shift) | 2 << shift);
}
// 1 64 40
CASE(asynchronous_copies_of_the_same_value) {
    __shared__ int s[64];
    int j = min(T, 40);
    unsigned to = __cvta_generic_to_shared(s + j);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to), "l"(in + j) : "memory");
    if (T % 2) __syncwarp(0xaaaaaaaa);
    asm volatile("cp.async.wait_all;" ::: "memory");
    __syncthreads();
    out[T] = s[40 - j];
}
// 1 64 1
CASE(garbage_compared_and_not_needed) {
    __shared__ int s[64];
    if (T < 40) s[T] = in[T];
    __syncthreads();
    bool small = s[T] < 20;
    if (small && T < 40) out[T] = 1;
}
// 4 64 7
CASE(value_stored_by_each_block_and_each_half_warp) {
    __shared__ int s;
    if (T == 50) out[1] = 3;
    __syncthreads();
    if (T % 16 == 9) s = 4;
    __syncwarp(0xffff << (T & 16));
    out[I ? I + 1 : 0] = out[1] + s;
}
__device__ void raise_both(int* a, int* b) {
    a[T] = 1;
    b[T] = 1;
}
__device__ __forceinline__ void wait_for_all() { __syncthreads(); }
// 1 64 1
CASE(early_return_whose_second_store_is_merged) {
    if (T >= 32) {
        raise_both(fresh, out);
        return;
    }
    __syncthreads();
    in[T] = 2;
    out[T] = 1;
}
// 1 64 5
CASE(early_return_with_a_loop_between_inlined_barriers) {
    wait_for_all();
    if (T >= 32) {
        for (int k = 0; k < 2; k++) (k ? fresh : in)[T] = k;
        return;
    }
    wait_for_all();
    out[T] = 5;
}
