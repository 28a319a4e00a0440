// The usual calls of MPSGraph. A program that has them builds, and ends with status 3 at the first.
#pragma once
#include <MetalPerformanceShaders/MetalPerformanceShaders.h>

typedef NSArray<NSNumber *> MPSShape;
typedef NSDictionary<MPSGraphTensor *, MPSGraphTensorData *> MPSGraphTensorDataDictionary;

#define _MPS_BINARY(operation)                                                                                    \
    -(MPSGraphTensor *)operation##WithPrimaryTensor : (MPSGraphTensor *)one secondaryTensor : (MPSGraphTensor *)other \
                                                                                           name : (NSString *)name;
#define _MPS_UNARY(operation) -(MPSGraphTensor *)operation##WithTensor : (MPSGraphTensor *)tensor name : (NSString *)name;

@interface MPSGraph (Refused)
- (MPSGraphTensor *)placeholderWithShape:(MPSShape *)shape dataType:(MPSDataType)type name:(NSString *)name;
- (MPSGraphTensor *)constantWithScalar:(double)scalar dataType:(MPSDataType)type;
- (MPSGraphTensor *)castTensor:(MPSGraphTensor *)tensor toType:(MPSDataType)type name:(NSString *)name;
- (MPSGraphTensor *)reshapeTensor:(MPSGraphTensor *)tensor withShape:(MPSShape *)shape name:(NSString *)name;
- (MPSGraphTensor *)softMaxWithTensor:(MPSGraphTensor *)tensor axis:(NSInteger)axis name:(NSString *)name;
- (MPSGraphTensor *)transposeTensor:(MPSGraphTensor *)tensor dimension:(NSUInteger)one withDimension:(NSUInteger)other
                               name:(NSString *)name;
_MPS_BINARY(addition) _MPS_BINARY(subtraction) _MPS_BINARY(multiplication) _MPS_BINARY(division)
_MPS_BINARY(matrixMultiplication)
_MPS_UNARY(exponent) _MPS_UNARY(reLU) _MPS_UNARY(sigmoid) _MPS_UNARY(squareRoot) _MPS_UNARY(tanh)
- (MPSGraphTensorDataDictionary *)runWithFeeds:(MPSGraphTensorDataDictionary *)feeds targetTensors:(NSArray *)tensors
                              targetOperations:(NSArray *)operations;
- (void)runWithMTLCommandQueue:(id<MTLCommandQueue>)queue feeds:(MPSGraphTensorDataDictionary *)feeds
              targetOperations:(NSArray *)operations resultsDictionary:(MPSGraphTensorDataDictionary *)results;
- (void)encodeToCommandBuffer:(MPSCommandBuffer *)commands feeds:(MPSGraphTensorDataDictionary *)feeds
             targetOperations:(NSArray *)operations resultsDictionary:(MPSGraphTensorDataDictionary *)results
          executionDescriptor:(id)descriptor;
@end

@interface MPSGraphTensor (Refused) <NSCopying>
@end

@interface MPSGraphTensorData (Refused)
- (instancetype)initWithMTLBuffer:(id<MTLBuffer>)buffer shape:(MPSShape *)shape dataType:(MPSDataType)type;
@end
