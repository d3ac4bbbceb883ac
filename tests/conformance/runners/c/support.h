// Calls that must succeed, observations, and a pool that lets go of a scenario's results.

#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernbind.h"

#define S kernbind_string
#define VALUES kernbind_value_list_of
#define SHAPE kernbind_usize_list_of
#define HANDLE(handle) kernbind_value_handle((handle).key)
#define REAL kernbind_value_real
#define INTEGER kernbind_value_integer
#define BOOL(truth) ((truth) ? "true" : "false")

enum { POOL_SIZE = 256 };

static const char *scenario;
static _Thread_local const kernbind_error_t *error;
static _Thread_local struct {
    uint64_t keys[POOL_SIZE];
    const void *results[POOL_SIZE];
    size_t key_count, result_count;
} pool;

static void require(bool holds, int line) {
    if (holds) return;
    fprintf(stderr, "line %d: %s\n", line, error ? error->message.data : "no error");
    exit(EXIT_FAILURE);
}

static void pool_key(uint64_t key) {
    require(pool.key_count < POOL_SIZE, __LINE__);
    pool.keys[pool.key_count++] = key;
}

static const void *pool_result(const void *result) {
    require(pool.result_count < POOL_SIZE, __LINE__);
    return pool.results[pool.result_count++] = result;
}

static void drain_pool(void) {
    while (pool.key_count) require(!kernbind_release(pool.keys[--pool.key_count]), __LINE__);
    while (pool.result_count) kernbind_free(pool.results[--pool.result_count]);
}

#define DO(function, ...) \
    require(kernbind_##function(__VA_ARGS__, &error) == KERNBIND_OK, __LINE__)

#define CALL(type, after, function, ...)                    \
    __extension__({                                         \
        type out;                                           \
        DO(function, __VA_ARGS__ __VA_OPT__(, ) & out);     \
        after;                                              \
        out;                                                \
    })

/** A call's result, which is a number, a handle, or a pointer. */
#define NUMBER(type, ...) CALL(type, (void)0, __VA_ARGS__)
#define NEW(kind, ...) CALL(kernbind_##kind##_t, pool_key(out.key), __VA_ARGS__)
#define GET(kind, ...) CALL(const kernbind_##kind##_t *, pool_result(out), __VA_ARGS__)

/** A call's error, or null. */
#define FAILURE(function, ...) \
    ((const kernbind_error_t *)(kernbind_##function(__VA_ARGS__, &error), pool_result(error)))

#define SAME(a, b) BOOL(NUMBER(bool, equal, (a).key, (b).key))

__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("%s: ", scenario);
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
}

static const char *element_name(kernbind_element_type_t type) {
    switch (type) {
    case KERNBIND_ELEMENT_INT32: return "int32";
    case KERNBIND_ELEMENT_INT64: return "int64";
    case KERNBIND_ELEMENT_FLOAT32: return "float32";
    default: return "other";
    }
}

static const char *kind(const kernbind_error_t *failure) {
    static const char *const names[] = {
        [KERNBIND_COMPUTE_ERROR_KIND_DEVICE_UNAVAILABLE] = "device_unavailable",
        [KERNBIND_COMPUTE_ERROR_KIND_UNSUPPORTED] = "unsupported",
        [KERNBIND_COMPUTE_ERROR_KIND_COMPILE_FAILED] = "compile_failed",
        [KERNBIND_COMPUTE_ERROR_KIND_KERNEL_NOT_FOUND] = "kernel_not_found",
        [KERNBIND_COMPUTE_ERROR_KIND_INVALID_ARGUMENT] = "invalid_argument",
        [KERNBIND_COMPUTE_ERROR_KIND_INVALID_STATE] = "invalid_state",
        [KERNBIND_COMPUTE_ERROR_KIND_OUT_OF_MEMORY] = "out_of_memory",
        [KERNBIND_COMPUTE_ERROR_KIND_KERNEL_FAULT] = "kernel_fault",
        [KERNBIND_COMPUTE_ERROR_KIND_BACKEND] = "backend",
    };
    if (!failure) return "fine";
    require(failure->status == KERNBIND_FAILED, __LINE__);
    require(failure->tag == KERNBIND_ERROR_COMPUTE_ERROR, __LINE__);
    require(failure->kind == failure->compute_error->kind, __LINE__);
    return names[failure->kind];
}

static long long element(const kernbind_host_array_t *array, size_t index) {
    switch (array->element_type) {
    case KERNBIND_ELEMENT_UINT8: return ((const uint8_t *)array->data)[index];
    case KERNBIND_ELEMENT_INT32: return ((const int32_t *)array->data)[index];
    case KERNBIND_ELEMENT_UINT32: return ((const uint32_t *)array->data)[index];
    case KERNBIND_ELEMENT_INT64: return ((const int64_t *)array->data)[index];
    case KERNBIND_ELEMENT_FLOAT32: return (long long)((const float *)array->data)[index];
    case KERNBIND_ELEMENT_FLOAT64: return (long long)((const double *)array->data)[index];
    default: abort();
    }
}

static void say_buffer(const char *label, kernbind_buffer_t buffer) {
    const kernbind_host_array_t *array = GET(host_array, buffer_read, buffer);
    printf("%s: %s", scenario, label);
    for (size_t index = 0; index < array->size / KERNBIND_ELEMENT_SIZE(array->element_type);
         index++) {
        printf(" %lld", element(array, index));
    }
    printf("\n");
}
