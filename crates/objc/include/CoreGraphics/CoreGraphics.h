#pragma once
#include <CoreGraphics/CGColorSpace.h>
#include <CoreGraphics/CGGeometry.h>
