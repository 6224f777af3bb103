// Runs a command with the answers of Linux 4.18 to what came later: whole calls, advice, and socket options.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { first_newer_call = 424, first_newer_advice = 20, first_newer_socket_option = 61 };

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define UNLESS(test, value, skipped) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, skipped)
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))

int main(int count, char** words) {
    struct sock_filter filter[] = {
        LOAD(nr),
        UNLESS(BPF_JGE, first_newer_call, 1),
        FAIL(ENOSYS),
        LOAD(nr),
        UNLESS(BPF_JEQ, SYS_madvise, 3),
        LOAD(args[2]),
        UNLESS(BPF_JGE, first_newer_advice, 1),
        FAIL(EINVAL),
        LOAD(nr),
        UNLESS(BPF_JEQ, SYS_setsockopt, 5),
        LOAD(args[1]),
        UNLESS(BPF_JEQ, SOL_SOCKET, 3),
        LOAD(args[2]),
        UNLESS(BPF_JGE, first_newer_socket_option, 1),
        FAIL(ENOPROTOOPT),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    if (count > 1 && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
        !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        execvp(words[1], words + 1);
    perror("old_kernel");
    return 1;
}
