// Pages, the clock, and the memory that the process uses.
#pragma once
#include <objc/runtime.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

typedef int kern_return_t;
typedef unsigned int mach_port_t, task_t, vm_map_t;
typedef uintptr_t vm_address_t, vm_offset_t, vm_size_t;
typedef struct mach_timebase_info {
    uint32_t numer, denom;
} mach_timebase_info_data_t, *mach_timebase_info_t;
typedef mach_port_t task_id_token_t;

#define KERN_SUCCESS 0
#define MACH_PORT_NULL 0
#define VM_FLAGS_ANYWHERE 1
#define mach_task_self() ((mach_port_t)1)
#define vm_page_size ((vm_size_t)sysconf(_SC_PAGESIZE))

OBJC_EXTERN kern_return_t vm_allocate(vm_map_t task, vm_address_t *address, vm_size_t size, int flags);
OBJC_EXTERN kern_return_t vm_deallocate(vm_map_t task, vm_address_t address, vm_size_t size);
OBJC_EXTERN uint64_t mach_absolute_time(void);
OBJC_EXTERN kern_return_t mach_timebase_info(mach_timebase_info_t ratio);
#define mach_continuous_time mach_absolute_time

#define CLOCK_UPTIME_RAW CLOCK_MONOTONIC_RAW
#ifdef CLOCK_MONOTONIC_RAW
static inline uint64_t clock_gettime_nsec_np(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) ? 0 : (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}
#endif

typedef unsigned int mach_msg_type_number_t, natural_t;
typedef int *task_info_t;
// One structure serves each kind of question. Every size in it is the most that the process has used.
typedef struct mach_task_basic_info {
    uint64_t virtual_size, resident_size, resident_size_max, phys_footprint;
} mach_task_basic_info_data_t, task_basic_info_data_t, task_vm_info_data_t;
#define task_basic_info mach_task_basic_info
#define task_vm_info mach_task_basic_info
enum { TASK_BASIC_INFO = 5, MACH_TASK_BASIC_INFO = 20, TASK_VM_INFO = 22 };
enum { TASK_BASIC_INFO_COUNT = 8, MACH_TASK_BASIC_INFO_COUNT = 8, TASK_VM_INFO_COUNT = 8 };

static inline kern_return_t task_info(task_t task, int kind, task_info_t answer, mach_msg_type_number_t *count) {
    struct rusage usage;
    (void)task, (void)kind, (void)count, getrusage(RUSAGE_SELF, &usage);
    uint64_t size = (uint64_t)usage.ru_maxrss << 10, all[] = {size, size, size, size};
    __builtin_memcpy(answer, all, sizeof all);
    return KERN_SUCCESS;
}
