#pragma once
#include <objc/runtime.h>

struct mach_header_64 {
    uint32_t unused[8];
};
OBJC_EXTERN const struct mach_header_64 _mh_execute_header;
OBJC_EXTERN const struct mach_header_64 _mh_dylib_header;
