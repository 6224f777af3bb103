// Knows nothing of MPI. Loads each library that it is given, as MODE=NAME, and calls its `work` if it
// has one. Like many programs, it goes on without those that fail to load.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(int count, char** words) {
    for (int i = 1; i < count; ++i) {
        const char* word = words[i];
        const int mode = (strstr(word, "lazy") == word ? RTLD_LAZY : RTLD_NOW) |
                         (strstr(word, "global") == word ? RTLD_GLOBAL : RTLD_LOCAL);
        void* library = dlopen(strchr(word, '=') + 1, mode);
        if (!library) {
            puts("going on without it");
            continue;
        }
        void (*work)(void) = (void (*)(void))dlsym(library, "work");
        if (work) work();
        if (strstr(word, "close") == word) dlclose(library);
    }
    return 0;
}
