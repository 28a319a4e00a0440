#pragma once
#include <objc/runtime.h>
#include <pthread/qos.h>

#ifdef __OBJC__
#include <Foundation/Base.h>

#include <dispatch/Types.h>
#define _DISPATCH_OBJECT(name) typedef OS_##name *name##_t
typedef NSObject *dispatch_object_t;
#else
#define _DISPATCH_OBJECT(name) typedef struct name##_s *name##_t
typedef void *dispatch_object_t;
#endif
_DISPATCH_OBJECT(dispatch_queue);
_DISPATCH_OBJECT(dispatch_group);
_DISPATCH_OBJECT(dispatch_semaphore);
_DISPATCH_OBJECT(dispatch_data);

typedef struct dispatch_queue_attr_s *dispatch_queue_attr_t;
typedef uint64_t dispatch_time_t;
typedef intptr_t dispatch_once_t;
typedef void (^dispatch_block_t)(void);
typedef void (*dispatch_function_t)(void *);
typedef void (*dispatch_apply_function_t)(void *, size_t);

#define DISPATCH_QUEUE_SERIAL ((dispatch_queue_attr_t)0)
#define DISPATCH_QUEUE_CONCURRENT ((dispatch_queue_attr_t)1)
#define DISPATCH_QUEUE_PRIORITY_HIGH 2
#define DISPATCH_QUEUE_PRIORITY_DEFAULT 0
#define DISPATCH_QUEUE_PRIORITY_LOW (-2)
#define DISPATCH_QUEUE_PRIORITY_BACKGROUND INT16_MIN
#define DISPATCH_APPLY_AUTO ((dispatch_queue_t)0)
#define DISPATCH_DATA_DESTRUCTOR_DEFAULT ((dispatch_block_t)0)
// The bytes are always copied. With this one the original is never freed.
#define DISPATCH_DATA_DESTRUCTOR_FREE DISPATCH_DATA_DESTRUCTOR_DEFAULT
#define DISPATCH_TIME_NOW 0ull
#define DISPATCH_TIME_FOREVER (~0ull)
#define NSEC_PER_SEC 1000000000ull
#define NSEC_PER_MSEC 1000000ull
#define NSEC_PER_USEC 1000ull
#define USEC_PER_SEC 1000000ull
#define dispatch_queue_attr_make_with_qos_class(attributes, qos, priority) (attributes)

#include <dispatch/Declarations.h>

OBJC_EXTERN void dispatch_retain(dispatch_object_t object);
OBJC_EXTERN void dispatch_release(dispatch_object_t object);
