/* Preloaded, it refuses allocation number $FAIL_AT, and then creates the file $FAIL_MARK. With $FAIL_ONWARDS
 * it refuses all later ones too. With $FAIL_NEW_IN it counts only those of C++, in the process of that name.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void* real_malloc(size_t) __asm__("__libc_malloc");
void* real_calloc(size_t, size_t) __asm__("__libc_calloc");
void* real_realloc(void*, size_t) __asm__("__libc_realloc");
void* real_memalign(size_t, size_t) __asm__("__libc_memalign");

static atomic_long countdown;
static const char *mark, *onwards, *process;

__attribute__((constructor)) static void start(void) {
    mark = getenv("FAIL_MARK");
    onwards = getenv("FAIL_ONWARDS");
    process = getenv("FAIL_NEW_IN");
    countdown = strtol(getenv("FAIL_AT"), NULL, 10);
    unsetenv("LD_PRELOAD");
}

static int is_in(const void* code, const char* library) {
    Dl_info place;
    return dladdr(code, &place) && strstr(place.dli_fname, library);
}

static int counts(const void* caller) {
    char name[16];
    if (!process) return mark != NULL;
    prctl(PR_GET_NAME, name);
    return strcmp(name, process) == 0 && is_in(caller, "libstdc++");
}

static int fails(const void* caller) {
    if (!counts(caller)) return 0;
    const long left = --countdown;
    if (left > 0 || (left < 0 && !onwards)) return 0;
    close(creat(mark, 0600));
    if (is_in(caller, "/ld-linux")) return 0; /* The loader would abort, whatever a library did. */
    errno = ENOMEM;
    return 1;
}

/* A rank with no memory left cannot tell mpirun. It goes slowly, so that the other may complain first. */
void leave_slowly(int status) __asm__("_exit");
void leave_slowly(int status) {
    if (onwards && countdown <= 0) usleep(20000);
    syscall(SYS_exit_group, status);
}

#define UNLESS_FAILING(call) (fails(__builtin_return_address(0)) ? NULL : (call))

void* malloc(size_t size) { return UNLESS_FAILING(real_malloc(size)); }
void* calloc(size_t nmemb, size_t size) { return UNLESS_FAILING(real_calloc(nmemb, size)); }
void* realloc(void* ptr, size_t size) { return UNLESS_FAILING(real_realloc(ptr, size)); }
void* aligned_alloc(size_t alignment, size_t size) { return UNLESS_FAILING(real_memalign(alignment, size)); }
