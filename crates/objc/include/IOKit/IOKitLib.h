// The registry, which holds the GPU with its `model` and its `gpu-core-count`.
#pragma once
#include <CoreFoundation/CFBase.h>

typedef mach_port_t io_object_t, io_iterator_t, io_registry_entry_t, io_service_t;
typedef uint32_t IOOptionBits;
typedef kern_return_t IOReturn;

#define kIOMainPortDefault ((mach_port_t)0)
#define kIOMasterPortDefault kIOMainPortDefault
#define IO_OBJECT_NULL ((io_object_t)0)
#define kIOReturnSuccess 0
#define kIOServicePlane "IOService"
#define kIOAcceleratorClassName "IOAccelerator"
enum { kIORegistryIterateRecursively = 1, kIORegistryIterateParents = 2 };

OBJC_EXTERN CFMutableDictionaryRef IOServiceMatching(const char *name);
OBJC_EXTERN io_service_t IOServiceGetMatchingService(mach_port_t port, CFDictionaryRef matching);
OBJC_EXTERN kern_return_t IOServiceGetMatchingServices(mach_port_t port, CFDictionaryRef matching, io_iterator_t *found);
OBJC_EXTERN io_object_t IOIteratorNext(io_iterator_t iterator);
OBJC_EXTERN kern_return_t IOObjectRelease(io_object_t object);
OBJC_EXTERN CFTypeRef IORegistryEntryCreateCFProperty(io_registry_entry_t entry, CFStringRef key, CFAllocatorRef allocator,
                                                      IOOptionBits options);
OBJC_EXTERN CFTypeRef IORegistryEntrySearchCFProperty(io_registry_entry_t entry, const char *plane, CFStringRef key,
                                                      CFAllocatorRef allocator, IOOptionBits options);
OBJC_EXTERN kern_return_t IORegistryEntryCreateCFProperties(io_registry_entry_t entry, CFMutableDictionaryRef *all,
                                                            CFAllocatorRef allocator, IOOptionBits options);
