#pragma once
#include <stdint.h>

typedef uint8_t UInt8, uint8, Byte, Boolean;
typedef uint16_t UInt16, uint16, UniChar;
typedef uint32_t UInt32, uint32, FourCharCode, OSType;
typedef uint64_t UInt64, uint64;
typedef int8_t SInt8, sint8;
typedef int16_t SInt16, sint16, OSErr;
typedef int32_t SInt32, sint32, OSStatus;
typedef int64_t SInt64, sint64;
typedef float Float32;
typedef double Float64;
enum { noErr = 0, kNilOptions = 0 };
