#pragma once
#include <errno.h>
#include <objc/runtime.h>
#include <string.h>
#include <sys/types.h>

OBJC_EXTERN int sysctlbyname(const char *name, void *value, size_t *length, void *unused, size_t unused_length);

#define CTL_KERN 1
#define CTL_HW 6
#define KERN_PROC 14
#define KERN_PROC_PID 1
#define HW_NCPU 3
#define HW_MEMSIZE 24
#define HW_AVAILCPU 25
#define P_TRACED 0x800

// Test frameworks ask for this to learn whether a debugger is attached.
struct kinfo_proc {
    struct {
        int p_flag;
    } kp_proc;
};

static inline int sysctl(int *name, unsigned count, void *value, size_t *length, void *unused, size_t unused_length) {
    int group = count < 2 ? 0 : name[0];
    if (group == CTL_KERN && name[1] == KERN_PROC) {
        if (value) memset(value, 0, *length);
        return 0;
    }
    if (group == CTL_HW && (name[1] == HW_NCPU || name[1] == HW_AVAILCPU || name[1] == HW_MEMSIZE)) {
        return sysctlbyname(name[1] == HW_MEMSIZE ? "hw.memsize" : "hw.ncpu", value, length, unused, unused_length);
    }
    errno = ENOENT;
    return -1;
}
