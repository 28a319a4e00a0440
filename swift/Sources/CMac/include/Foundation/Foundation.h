// What a header that Swift shares with kernels takes from Foundation.
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef long NSInteger;
typedef unsigned long NSUInteger;

#define NS_ENUM(type, name)                                          \
    enum __attribute__((enum_extensibility(open))) name : type name; \
    enum name : type
#pragma clang diagnostic ignored "-Welaborated-enum-base"
