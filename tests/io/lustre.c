/* A model of Lustre, to preload. Every file system looks like it. As there, a layout can be set only on a
 * file that was just created with O_LOV_DELAY_CREATE. FILE.layout holds it, and FILE.writes has a line for
 * each write: the rank, and the offset. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { LAYOUT_BYTES = 32, LUSTRE = 0x0bd00bd0, DELAY_CREATE = O_NOCTTY | O_ASYNC };

static int delayed = -1;

static FILE* open_beside(int descriptor, const char* suffix, const char* mode) {
    char link[64], path[4200] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, 4096) < 0 || !strstr(path, "/striped")) return NULL;
    strncat(path, suffix, 16);
    return fopen(path, mode);
}

int statfs(const char* path, struct statfs* facts) {
    const long result = syscall(SYS_statfs, path, facts);
    facts->f_type = LUSTRE;
    return (int)result;
}

int fstatfs(int descriptor, struct statfs* facts) {
    const long result = syscall(SYS_fstatfs, descriptor, facts);
    facts->f_type = LUSTRE;
    return (int)result;
}

int open(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const int permissions = va_arg(rest, int);
    va_end(rest);
    const int descriptor = (int)syscall(SYS_openat, AT_FDCWD, path, flags, permissions);
    if ((flags & DELAY_CREATE) == DELAY_CREATE && (flags & O_EXCL))
        delayed = descriptor;
    else if (descriptor == delayed)
        delayed = -1;
    return descriptor;
}

int ioctl(int descriptor, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void* argument = va_arg(rest, void*);
    va_end(rest);
    if (request != _IOW('f', 154, long)) return (int)syscall(SYS_ioctl, descriptor, request, argument);
    const uint32_t* words = argument;
    errno = descriptor == delayed ? EINVAL : EEXIST;
    if (descriptor != delayed || words[0] != 0x0bd10bd0 || words[6] % 65536 != 0) return -1;
    FILE* layout = open_beside(descriptor, ".layout", "w");
    if (!layout) return -1;
    fwrite(argument, LAYOUT_BYTES, 1, layout);
    return fclose(layout);
}

ssize_t fgetxattr(int descriptor, const char* name, void* value, size_t size) {
    FILE* layout = strcmp(name, "lustre.lov") == 0 ? open_beside(descriptor, ".layout", "r") : NULL;
    errno = ENODATA;
    if (!layout) return -1;
    const size_t got = fread(value, 1, size, layout);
    fclose(layout);
    return (ssize_t)got;
}

static void note_write(int descriptor, off_t offset) {
    FILE* log = open_beside(descriptor, ".writes", "a");
    if (!log) return;
    fprintf(log, "%s %lld\n", getenv("HAWSER_JOB_RANK"), (long long)offset);
    fclose(log);
}

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
    note_write(descriptor, offset);
    return syscall(SYS_pwrite64, descriptor, bytes, count, offset);
}

ssize_t pwritev(int descriptor, const struct iovec* pieces, int count, off_t offset) {
    note_write(descriptor, offset);
    return syscall(SYS_pwritev, descriptor, pieces, count, offset, 0);
}
