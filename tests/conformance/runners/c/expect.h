// Checks for the programs that test themselves. Each has a variable `error`.

#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                    \
    do {                                                                     \
        if (!(condition)) {                                                  \
            const char *said = error ? error->message.data : "no error";     \
            fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, said); \
            exit(EXIT_FAILURE);                                              \
        }                                                                    \
    } while (0)

#define OK(call) EXPECT((call) == 0 && !error)
#define IS(string, literal) \
    ((string).size == sizeof literal - 1 && !memcmp((string).data, literal, sizeof literal))
