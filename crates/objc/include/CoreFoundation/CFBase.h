#pragma once
// On macOS the umbrella headers bring most of the C library, and programs rely on that.
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/time.h>
#include <time.h>

#include <Availability.h>
#include <MacTypes.h>
#include <TargetConditionals.h>
#include <mach/mach.h>

typedef double CFTimeInterval, CFAbsoluteTime;
typedef unsigned long CFTypeID;
typedef long CFIndex;
typedef const void *CFTypeRef;
typedef const struct __CFString *CFStringRef;
typedef const struct __CFNumber *CFNumberRef;
typedef const struct __CFAllocator *CFAllocatorRef;
typedef const struct __CFDictionary *CFDictionaryRef;
typedef struct __CFDictionary *CFMutableDictionaryRef;
typedef CFIndex CFNumberType;
enum {
    kCFNumberSInt8Type = 1, kCFNumberSInt16Type, kCFNumberSInt32Type, kCFNumberSInt64Type, kCFNumberFloat32Type,
    kCFNumberFloat64Type, kCFNumberCharType, kCFNumberShortType, kCFNumberIntType, kCFNumberLongType,
    kCFNumberLongLongType, kCFNumberFloatType, kCFNumberDoubleType, kCFNumberCFIndexType, kCFNumberNSIntegerType,
};
enum { kCFStringEncodingASCII = 0x600, kCFStringEncodingUTF8 = 0x8000100 };
#define kCFAllocatorDefault ((CFAllocatorRef)0)

#define CFSTR(text) ((CFStringRef)__builtin___CFStringMakeConstantString("" text ""))
#ifndef TRUE
#define TRUE 1
#define FALSE 0
#endif

OBJC_EXTERN CFStringRef __CFStringMakeConstantString(const char *text);
OBJC_EXTERN CFTypeRef CFRetain(CFTypeRef object);
OBJC_EXTERN void CFRelease(CFTypeRef object);
OBJC_EXTERN CFTypeRef CFAutorelease(CFTypeRef object);
OBJC_EXTERN CFTypeID CFGetTypeID(CFTypeRef object);
static inline CFTypeID CFNumberGetTypeID(void) { return 1; }
static inline CFTypeID CFStringGetTypeID(void) { return 2; }
static inline CFTypeID CFDictionaryGetTypeID(void) { return 3; }
// Every number that the system gives is an integer.
static inline CFNumberType CFNumberGetType(CFNumberRef number) { return (void)number, kCFNumberSInt64Type; }
OBJC_EXTERN Boolean CFNumberGetValue(CFNumberRef number, CFNumberType type, void *value);
OBJC_EXTERN Boolean CFStringGetCString(CFStringRef string, char *buffer, CFIndex size, uint32_t encoding);
OBJC_EXTERN const void *CFDictionaryGetValue(CFDictionaryRef dictionary, const void *key);
OBJC_EXTERN CFAbsoluteTime CFAbsoluteTimeGetCurrent(void);
#if !__GLIBC_PREREQ(2, 36) || !defined(__USE_MISC)
OBJC_EXTERN uint32_t arc4random(void);
OBJC_EXTERN uint32_t arc4random_uniform(uint32_t bound);
#endif
