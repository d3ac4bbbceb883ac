// A process with habits of its own. Its first argument names what to check.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"
#include "lodger.h"

static _Thread_local const lodger_error_t *error;
static const char *parameter;

/** The `result` of Python statements, which is an integer or a boolean. */
static int64_t run(const char *code) {
    const lodger_value_t *value;
    OK(lodger_run(lodger_string(code), &value, &error));
    int64_t result = value->integer;
    lodger_free(value);
    return result;
}

static void in_thread(void *(*job)(void *), size_t stack) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack);
    EXPECT(!pthread_create(&thread, &attributes, job, NULL) && !pthread_join(thread, NULL));
}

static void load(void) {
    if (lodger_load(&error)) printf("%d: %s\n", error->status, error->message.data);
    else run("import sys; print(sys.executable, 'numpy' in sys.modules)");
}

static void retry(void) {
    setenv("KERNBIND_PYTHON", "/no such/python", 1);
    load();
    setenv("KERNBIND_PYTHON", "true", 1);
    load();
    unsetenv("KERNBIND_PYTHON");
    load();
    EXPECT(!system(parameter));
    load();
}

static void leaves_alone(void) {
    signal(SIGCHLD, SIG_IGN);
    signal(SIGINT, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    struct sigaction before[NSIG] = {0}, after[NSIG] = {0};
    for (int number = 1; number < NSIG; number++) sigaction(number, NULL, before + number);
    OK(lodger_load(&error));
    run("import asyncio, subprocess; asyncio.run(asyncio.sleep(0))");
    for (int number = 1; number < NSIG; number++) {
        sigaction(number, NULL, after + number);
        EXPECT(before[number].sa_handler == after[number].sa_handler);
    }
    EXPECT(!strcmp(setlocale(LC_ALL, NULL), "C"));
    run("import os, sys; print(sys.executable, os.fsdecode(b'gr\\xc3\\xbc'), end='')");
    _exit(0);
}

static void *use_thread_state(void *unused) {
    EXPECT(run("result = not hasattr(local, 'token'); local.token = Token()"));
    EXPECT(run("result = hasattr(local, 'token')"));
    run("import ctypes; ctypes.CDLL(None).use_stack()");
    return unused;
}

void use_stack(void) {
    volatile char area[3 << 20];
    for (size_t at = sizeof area; at; at -= 1024) area[at - 1] = 1;
}

static size_t mappings(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    size_t lines = 0;
    for (int each; (each = getc(maps)) != EOF;) lines += each == '\n';
    fclose(maps);
    return lines;
}

static void *load_and_end(void *unused) {
    OK(lodger_load(&error));
    run("import threading; local = threading.local()");
    return unused;
}

static void threads(void) {
    in_thread(load_and_end, 64 << 10);
    in_thread(use_thread_state, 64 << 10);
    size_t before = mappings();
    for (int round = 0; round < 30; round++) in_thread(use_thread_state, 64 << 10);
    EXPECT(mappings() < before + 30);
    in_thread(use_thread_state, 8 << 20);
    EXPECT(run("result = Token.live") == 0);
}

static void *hold_the_gil(void *ends) {
    char code[200];
    const int *pipes = ends;
    const char *format = "import ctypes; c = ctypes.PyDLL(None); c.write(%d, b'x', 1); "
                         "c.read(%d, ctypes.create_string_buffer(1), 1)";
    snprintf(code, sizeof code, format, pipes[1], pipes[2]);
    run(code);
    return NULL;
}

/** While another thread is stuck in a call, with the GIL: release, free, and fork. */
static void never_waits(void) {
    OK(lodger_load(&error));
    lodger_token_t tokens[2];
    const lodger_value_t *value;
    for (int index = 0; index < 2; index++) OK(lodger_token(tokens + index, &error));
    OK(lodger_run(lodger_string("result = [Token()]"), &value, &error));
    int pipes[4], status;
    pthread_t thread;
    EXPECT(!pipe(pipes) && !pipe(pipes + 2) && !pthread_create(&thread, NULL, hold_the_gil, pipes));
    EXPECT(read(pipes[0], &status, 1) == 1);
    lodger_free(value);
    EXPECT(!lodger_release(tokens[0].key) && lodger_live_handles() == 1);
    if (!fork()) {
        EXPECT(lodger_token(tokens, &error) == LODGER_UNAVAILABLE);
        EXPECT(strstr(error->message.data, "forked") && lodger_load(NULL) == LODGER_UNAVAILABLE);
        exit(lodger_release(tokens[1].key));
    }
    EXPECT(wait(&status) > 0 && status == 0);
    EXPECT(write(pipes[3], "x", 1) == 1 && !pthread_join(thread, NULL));
    EXPECT(run("result = Token.live") == 1);
}

static void *call_for_ever(void *code) {
    for (;;) run(code);
}

/** It stands for the destructors of a library that the core loaded, such as a compiler. */
static void destroy_statics(void) {
    printf("busy %d\n", (int)run("result = len(busy)"));
}

static void exits(void) {
    OK(lodger_load(&error));
    OK(lodger_token(&(lodger_token_t){0}, &error));
    run("import atexit, time; inside, busy = set(), set(); atexit.register(print, 'farewell')");
    atexit(destroy_statics);
    char *codes[] = {
        "inside.add(1); time.sleep(999)",
        "inside.add(2); busy.add(2); sum(1 for _ in range(10**6)); busy.clear()",
    };
    for (int index = 0; index < 2; index++) {
        pthread_create(&(pthread_t){0}, NULL, call_for_ever, codes[index]);
    }
    while (run("result = len(inside)") < 2) {}
}

static void last_release(void) {
    OK(lodger_load(&error));
    lodger_token_t token;
    OK(lodger_token(&token, &error));
    run("import lodger_core; Token.__del__ = lambda self: print('has ended:', lodger_core.ended)");
    lodger_release(token.key);
}

static void wide_records(void) {
    OK(lodger_load(&error));
    const lodger_value_t *value;
    const char *code = "import numpy; result = [numpy.void(b'x' * size) for size in (16, 17)]";
    OK(lodger_run(lodger_string(code), &value, &error));
    const lodger_value_t *narrow = value->list.items, *wide = narrow + 1;
    EXPECT(narrow->tag == LODGER_VALUE_SCALAR && narrow->type == LODGER_ELEMENT_RECORD(16));
    EXPECT(wide->tag == LODGER_VALUE_BYTES && wide->bytes.size == 17);
    EXPECT(!memcmp(wide->bytes.data, "xxxxxxxxxxxxxxxxx", 17));
    lodger_free(value);
}

/** The facts of callers from before a field was put in padding, and a handle became a struct. */
static void outdated(void) {
    const char *facts[] = {"struct:Room mood:mood@8", "handle:Room", "enum:Grievance Theft=1"};
    EXPECT(lodger_connect(facts, 3, &error) == LODGER_UNAVAILABLE);
    puts(error->message.data);
}

static void *load_the_other(void *unused) {
    void *library = dlopen(parameter, RTLD_NOW);
    EXPECT(library);
    int (*connect)(const void *, size_t, void *) = dlsym(library, "ledger_connect");
    int (*parse)(lodger_string_t, int32_t *, void *) = dlsym(library, "ledger_parse");
    int32_t number;
    EXPECT(!connect(NULL, 0, &error) && !parse(lodger_string("42"), &number, NULL) && number == 42);
    OK(lodger_load(&error));
    EXPECT(run("result = 1") && !dlclose(library));
    return unused;
}

static void two_libraries(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, load_the_other, NULL);
    OK(lodger_load(&error));
    pthread_join(thread, NULL);
}

static void memory(void) {
    OK(lodger_load(&error));
    size_t before = 0;
    for (int round = 0; round < 50000; round++) {
        lodger_token_t token;
        OK(lodger_token(&token, &error));
        lodger_release(token.key);
        if (round == 1000) before = mallinfo2().uordblks + mallinfo2().hblkhd;
    }
    EXPECT(mallinfo2().uordblks + mallinfo2().hblkhd < before + 10000);

    uint8_t bytes[] = {1, 2};
    lodger_host_array_t array = lodger_host_array(LODGER_ELEMENT_UINT8, &(size_t){2}, 1, bytes);
    OK(lodger_keep(array, array, &error));
    bytes[0] = 9;
    EXPECT(run("result = int(kept[0])") == 1 && run("result = seen") == (int64_t)bytes);
}

static void bad_results(void) {
    OK(lodger_load(&error));
    const char *codes[] = {
        "result = [Token(), object()]", "result = [Token()]; result.append(result)",
        "result = {1: 2}", "result = 2**64", "raise SystemExit(3)",
    };
    for (size_t index = 0; index < sizeof codes / sizeof *codes; index++) {
        const lodger_value_t *value;
        EXPECT(lodger_run(lodger_string(codes[index]), &value, &error) == LODGER_INTERNAL);
        EXPECT(!value && !lodger_live_handles());
        puts(error->message.data);
    }
    EXPECT(
        lodger_run((lodger_string_t){NULL, 1}, &(const lodger_value_t *){0}, &error) ==
        LODGER_MISUSE);
    EXPECT(!error->tag && error->kind == LODGER_NO_KIND);
}

static void errors_as_arguments(void) {
    OK(lodger_load(&error));
    lodger_complaint_t complaint =
        lodger_complaint_make(LODGER_GRIEVANCE_NOISE, lodger_string("!"));
    complaint.loss = &(uint8_t){5};
    for (; complaint.kind <= LODGER_GRIEVANCE_THEFT; complaint.kind++) {
        EXPECT(lodger_lodge(&complaint, &error) == LODGER_FAILED && error->kind == complaint.kind);
        const uint8_t *loss = error->complaint->loss;
        EXPECT(complaint.kind == LODGER_GRIEVANCE_NOISE ? !loss : *loss == 5);
        lodger_free(error);
    }
}

static void describe(void) {
    const lodger_string_t *text;
    lodger_room_t room = lodger_room_make(4);
    if (lodger_load(&error)) {
        puts(error->message.data);
        return;
    }
    OK(lodger_describe(&room, &text, &error));
    puts(text->data);
#ifdef LATER
    lodger_mood_t mood;
    OK(lodger_added(&mood, &error));
    printf("%d\n", mood);
#endif
}

#define CHECK(name) {#name, name}

int main(int count, char **arguments) {
    static const struct { const char *name; void (*run)(void); } checks[] = {
        CHECK(load), CHECK(retry), CHECK(leaves_alone), CHECK(threads), CHECK(never_waits),
        CHECK(exits), CHECK(two_libraries), CHECK(memory), CHECK(bad_results), CHECK(describe),
        CHECK(errors_as_arguments), CHECK(last_release), CHECK(wide_records), CHECK(outdated),
    };
    setvbuf(stdout, NULL, _IONBF, 0);
    alarm(120);
    parameter = arguments[count - 1];
    for (size_t index = 0; index < sizeof checks / sizeof *checks; index++) {
        if (strcmp(arguments[1], checks[index].name)) continue;
        checks[index].run();
        return EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}
