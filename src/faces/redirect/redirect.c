// An LD_AUDIT library that answers the loader's requests for other MPIs' libraries with Hawser's.
//
// It defines no la_symbind and no la_pltenter, so from glibc 2.35 on the loader binds calls as it
// would without it. It uses no libc, of which the loader would map a second copy for it alone.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

enum {
    audit_interface_version = 1,
    name_as_requested = 1,  // LA_SER_ORIG
    current_folder = -100,  // AT_FDCWD
};

// This library's folder, followed by the latest answer. The loader holds its lock while it asks,
// and copies the answer.
static char path[4096];
static size_t folder_length;

static bool path_exists(void) {
#if defined(__x86_64__)
    long result = SYS_faccessat;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)current_folder), "S"(path), "d"(0L)
                     : "rcx", "r11", "memory");
#elif defined(__aarch64__)
    register long result __asm__("x0") = current_folder;
    register const char* name __asm__("x1") = path;
    register long mode __asm__("x2") = 0;
    register long call __asm__("x8") = SYS_faccessat;
    __asm__ volatile("svc 0" : "+r"(result) : "r"(name), "r"(mode), "r"(call) : "memory");
#else
#error "faccessat is written for x86-64 and aarch64 only"
#endif
    return result == 0;
}

// What follows `prefix` in `text`, or NULL if it does not start so.
static const char* after(const char* text, const char* prefix) {
    while (*prefix)
        if (*text++ != *prefix++) return NULL;
    return text;
}

static bool is_name(const char* text, const char* name) {
    const char* rest = after(text, name);
    return rest && !*rest;
}

static const char* base_name(const char* name) {
    const char* base = name;
    for (; *name; ++name)
        if (*name == '/') base = name + 1;
    return base;
}

// Finds the entry of LD_AUDIT that names this library.
static void find_own_folder(const char* list) {
    while (*list) {
        size_t length = 0;
        for (; *list && *list != ':'; ++list)
            if (length < sizeof path - 1) path[length++] = *list;
        path[length] = '\0';
        if (is_name(base_name(path), HAWSER_REDIRECT_FILE)) {
            folder_length = (size_t)(base_name(path) - path);
            return;
        }
        if (*list) ++list;
    }
}

// glibc hands constructors the arguments of main.
__attribute__((constructor)) static void start(int count, char** arguments, char** environment) {
    (void)count;
    (void)arguments;
    for (; environment && *environment; ++environment) {
        const char* list = after(*environment, "LD_AUDIT=");
        if (list) find_own_folder(list);
    }
}

static bool have(const char* subfolder, const char* name) {
    size_t length = folder_length;
    while (*subfolder && length < sizeof path) path[length++] = *subfolder++;
    while (*name && length < sizeof path) path[length++] = *name++;
    if (length == sizeof path) return false;
    path[length] = '\0';
    return path_exists();
}

unsigned la_version(unsigned newest) {
    (void)newest;
    return audit_interface_version;
}

const char* la_objsearch(const char* name, uintptr_t* cookie, unsigned stage) {
    (void)cookie;
    const char* base = base_name(name);
    if (stage != name_as_requested || folder_length == 0 || !after(base, "lib")) return name;
    const bool standard = is_name(base, "libmpi_abi.so.1") || is_name(base, "libmpi_abi.so");
    return have(standard ? "" : "hawser/", base) ? path : name;
}
