#pragma once

typedef enum {
    QOS_CLASS_UNSPECIFIED = 0x00,
    QOS_CLASS_BACKGROUND = 0x09,
    QOS_CLASS_UTILITY = 0x11,
    QOS_CLASS_DEFAULT = 0x15,
    QOS_CLASS_USER_INITIATED = 0x19,
    QOS_CLASS_USER_INTERACTIVE = 0x21,
} qos_class_t;

// It is only a hint to the scheduler.
static inline int pthread_set_qos_class_self_np(qos_class_t kind, int priority) { return (void)kind, (void)priority, 0; }
