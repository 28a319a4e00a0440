// Compute programs take only Foundation from it.
#pragma once
#include <Foundation/Foundation.h>
#include <QuartzCore/QuartzCore.h>
