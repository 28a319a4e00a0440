// What libMetal.so has for this library alone.
#pragma once
#include <Metal/Metal.h>

extern "C" {
void assay_fill_unwritten(void *bytes, size_t length);
id<MTLBuffer> assay_create_lent_buffer(void *bytes, size_t length, void (^deallocator)(void *, NSUInteger));
bool assay_find_unwritten(id<MTLBuffer> buffer, const void *contents);
void assay_check_read(id<MTLBuffer> buffer, const void *contents, size_t first, size_t end);
id<MTLCommandBuffer> assay_create_encoded_part(id<MTLCommandBuffer> commands);
bool assay_has_open_encoder(id<MTLCommandBuffer> commands);
bool assay_holds_queue(dispatch_queue_t queue);
void assay_report(const char *kind, const char *message, const char *help, id<MTLCommandBuffer> commands);
[[noreturn]] void assay_refuse(const char *feature);
}
