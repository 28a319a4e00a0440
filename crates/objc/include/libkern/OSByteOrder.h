#pragma once
#include <stdint.h>

#define OSSwapInt16(x) __builtin_bswap16(x)
#define OSSwapHostToBigInt16 OSSwapInt16
#define OSSwapBigToHostInt16 OSSwapInt16
#define OSSwapHostToLittleInt16(x) ((uint16_t)(x))
#define OSSwapLittleToHostInt16(x) ((uint16_t)(x))
#define OSSwapInt32(x) __builtin_bswap32(x)
#define OSSwapHostToBigInt32 OSSwapInt32
#define OSSwapBigToHostInt32 OSSwapInt32
#define OSSwapHostToLittleInt32(x) ((uint32_t)(x))
#define OSSwapLittleToHostInt32(x) ((uint32_t)(x))
#define OSSwapInt64(x) __builtin_bswap64(x)
#define OSSwapHostToBigInt64 OSSwapInt64
#define OSSwapBigToHostInt64 OSSwapInt64
#define OSSwapHostToLittleInt64(x) ((uint64_t)(x))
#define OSSwapLittleToHostInt64(x) ((uint64_t)(x))
