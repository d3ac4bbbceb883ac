/* The do-nothing driver, but for one call that fails as no caller could expect. */

#define cuGetProcAddress_v2 look_up
#include "../../benchmarks/null_driver/null_driver.c"
#undef cuGetProcAddress_v2

static int unknown_error(void) { return 999; }

int cuGetProcAddress_v2(const char *name, void **entry, int version, uint64_t flags, int *status) {
    look_up(name, entry, version, flags, status);
    if (!strcmp(name, "cuEventElapsedTime")) *entry = unknown_error;
    return SUCCESS;
}
