// The product of two matrices, by which programs multiply 16-bit floats on the CPU.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif

#define BNNS_MAX_TENSOR_DIMENSION 8

typedef enum {
    BNNSDataTypeFloatBit = 0x10000,
    BNNSDataTypeFloat16 = BNNSDataTypeFloatBit | 16,
    BNNSDataTypeFloat32 = BNNSDataTypeFloatBit | 32,
    BNNSDataTypeBFloat16 = BNNSDataTypeFloatBit | 0x8000 | 16,
} BNNSDataType;
typedef enum { BNNSDataLayoutRowMajorMatrix = 0x20000, BNNSDataLayoutColumnMajorMatrix } BNNSDataLayout;
typedef enum { BNNSNDArrayFlagBackpropSet, BNNSNDArrayFlagBackpropAccumulate } BNNSNDArrayFlags;

typedef struct {
    BNNSNDArrayFlags flags;
    BNNSDataLayout layout;
    size_t size[BNNS_MAX_TENSOR_DIMENSION], stride[BNNS_MAX_TENSOR_DIMENSION];
    void *data;
    BNNSDataType data_type;
    void *table_data;
    BNNSDataType table_data_type;
    float data_scale, data_bias;
} BNNSNDArrayDescriptor;

typedef struct {
    float alpha, beta;
    bool transA, transB, quadratic, a_is_weights, b_is_weights;
    BNNSNDArrayDescriptor iA_desc, iB_desc, o_desc;
} BNNSLayerParametersBroadcastMatMul;

typedef void *BNNSFilter;
typedef struct BNNSFilterParameters BNNSFilterParameters;

BNNSFilter BNNSFilterCreateLayerBroadcastMatMul(const BNNSLayerParametersBroadcastMatMul *, const BNNSFilterParameters *);
int BNNSFilterApplyTwoInput(BNNSFilter, const void *a, const void *b, void *out);
void BNNSFilterDestroy(BNNSFilter);

#ifdef __cplusplus
}
#endif
