// The loader of textures. Views and meshes are only named.
#pragma once
#include <Metal/Metal.h>
#include <MetalKit/Types.h>
#include <QuartzCore/QuartzCore.h>

#include <MetalKit/Declarations.h>

typedef NSString *MTKTextureLoaderOption, *MTKTextureLoaderOrigin;
@class MTKView, MTKMesh;
