#pragma once
#include <mach-o/ldsyms.h>
#include <string.h>
#include <unistd.h>

static inline int _NSGetExecutablePath(char *buffer, uint32_t *size) {
    char path[4096] = {0};
    uint32_t needed = (uint32_t)(readlink("/proc/self/exe", path, sizeof path - 1) + 1);
    if (needed == 0 || needed > *size) {
        *size = needed;
        return -1;
    }
    memcpy(buffer, path, needed);
    return 0;
}
