// The best microseconds for one dispatch of saxpy from C, with its event dropped.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "kernbind.h"

enum { LENGTH = 1024, CALLS = 500, ROUNDS = 200 };

static const char SOURCE[] =
    "__global__ void saxpy(float a, const float* x, float* y, int n) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < n) y[i] += a * x[i];\n"
    "}\n";

static const kernbind_error_t *error;

static void check(kernbind_status_t status) {
    if (status == KERNBIND_OK) return;
    fprintf(stderr, "%s\n", error->message.data);
    exit(EXIT_FAILURE);
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(void) {
    kernbind_device_t device;
    kernbind_program_t program;
    kernbind_kernel_t saxpy;
    kernbind_buffer_t x, y;
    kernbind_usize_list_t shape = kernbind_usize_list_of(LENGTH);
    kernbind_program_text_t text =
        kernbind_program_text_make(KERNBIND_PROGRAM_FORMAT_CUDA, kernbind_string(SOURCE));
    kernbind_program_source_t source = kernbind_program_source_from_program_text(&text);
    check(kernbind_load(&error));
    check(kernbind_detect(&device, &error));
    check(kernbind_device_compile(device, source, &program, &error));
    check(kernbind_program_kernel(program, kernbind_string("saxpy"), &saxpy, &error));
    check(kernbind_device_zeros(device, shape, KERNBIND_ELEMENT_FLOAT32, &x, &error));
    check(kernbind_device_zeros(device, shape, KERNBIND_ELEMENT_FLOAT32, &y, &error));

    double best = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start = microseconds();
        for (int call = 0; call < CALLS; call++) {
            kernbind_value_list_t arguments = kernbind_value_list_of(
                kernbind_value_real(2.0),
                kernbind_value_handle(x.key),
                kernbind_value_handle(y.key),
                kernbind_value_integer(LENGTH));
            kernbind_workgroup_count_t workgroups = kernbind_workgroup_count_make(LENGTH / 256);
            kernbind_event_t event;
            check(kernbind_kernel_dispatch(saxpy, arguments, &workgroups, &event, &error));
            kernbind_release(event.key);
        }
        double each = (microseconds() - start) / CALLS;
        if (each < best) best = each;
        check(kernbind_device_synchronize(device, &error));
    }
    printf("%.3f\n", best);
}
