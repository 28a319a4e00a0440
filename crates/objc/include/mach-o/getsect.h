// The sections that the linker's `-sectcreate` has added to this program or library.
#pragma once
#include <mach-o/ldsyms.h>
#include <string.h>

struct __assay_section {
    const char *segment, *name;
    uint8_t *start;
    unsigned long size;
};
OBJC_EXTERN const struct __assay_section __start_assay_sections[] __attribute__((weak, visibility("hidden")));
OBJC_EXTERN const struct __assay_section __stop_assay_sections[] __attribute__((weak, visibility("hidden")));

static inline uint8_t *getsectiondata(const struct mach_header_64 *image, const char *segment, const char *name,
                                      unsigned long *size) {
    (void)image;
    *size = 0;
    for (const struct __assay_section *it = __start_assay_sections; it != __stop_assay_sections; it++) {
        if (strcmp(it->segment, segment) == 0 && strcmp(it->name, name) == 0) {
            *size = it->size;
            return it->start;
        }
    }
    return NULL;
}

static inline char *getsectdata(const char *segment, const char *name, unsigned long *size) {
    return (char *)getsectiondata(NULL, segment, name, size);
}
