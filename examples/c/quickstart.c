// Compile a kernel, run it, and check the result: on a GPU if there is one, else on the CPU.

#include <stdio.h>
#include <stdlib.h>

#include "kernbind.h"

enum { N = 1000 };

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

int main(void) {
    check(kernbind_load(&error));
    kernbind_device_t device;
    check(kernbind_detect(&device, &error));

    kernbind_program_text_t text =
        kernbind_program_text_make(KERNBIND_PROGRAM_FORMAT_CUDA, kernbind_string(SOURCE));
    kernbind_program_source_t source = kernbind_program_source_from_program_text(&text);
    kernbind_program_t program;
    kernbind_kernel_t saxpy;
    check(kernbind_device_compile(device, source, &program, &error));
    check(kernbind_program_kernel(program, kernbind_string("saxpy"), &saxpy, &error));

    float values[N];
    for (int i = 0; i < N; i++) values[i] = (float)i;
    kernbind_usize_list_t shape = kernbind_usize_list_of(N);
    kernbind_host_array_t array =
        kernbind_host_array(KERNBIND_ELEMENT_FLOAT32, shape.items, shape.count, values);
    kernbind_buffer_t x, y, doubles;
    check(kernbind_device_from_array(device, array, &x, &error));
    check(kernbind_device_zeros(device, shape, KERNBIND_ELEMENT_FLOAT32, &y, &error));
    check(kernbind_device_zeros(device, shape, KERNBIND_ELEMENT_FLOAT64, &doubles, &error));

    uint32_t count;
    check(kernbind_workgroup_count(N, &count, &error));
    kernbind_workgroup_count_t workgroups = kernbind_workgroup_count_make(count);
    kernbind_value_t arguments[] = {
        kernbind_value_real(2.0),
        kernbind_value_handle(x.key),
        kernbind_value_handle(y.key),
        kernbind_value_integer(N),
    };
    kernbind_value_list_t list = {arguments, 4};
    check(kernbind_kernel_launch(saxpy, list, &workgroups, &error));

    // A wrong argument is refused before anything runs.
    arguments[1] = kernbind_value_handle(doubles.key);
    if (kernbind_kernel_launch(saxpy, list, &workgroups, &error) != KERNBIND_OK) {
        printf("Refused, as it should be: %s\n", error->message.data);
        kernbind_free(error);
    }

    const kernbind_host_array_t *result;
    const kernbind_string_t *name;
    check(kernbind_buffer_read(y, &result, &error));
    check(kernbind_device_name(device, &name, &error));
    int correct = 0;
    for (int i = 0; i < N; i++) correct += ((const float *)result->data)[i] == 2 * values[i];
    printf("%d values correct on %s\n", correct, name->data);

    kernbind_free(result);
    kernbind_free(name);
    uint64_t keys[] = {x.key, y.key, doubles.key, saxpy.key, program.key, device.key};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) kernbind_release(keys[i]);
    return correct == N ? EXIT_SUCCESS : EXIT_FAILURE;
}
