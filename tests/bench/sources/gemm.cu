// A half-precision GEMM on tensor cores: deep templates, and one large kernel.
#include <cutlass/gemm/device/gemm.h>

using Gemm = cutlass::gemm::device::Gemm<cutlass::half_t, cutlass::layout::RowMajor,
                                         cutlass::half_t, cutlass::layout::ColumnMajor, float,
                                         cutlass::layout::RowMajor, float,
                                         cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80>;

bool multiply(int m, int n, int k, const cutlass::half_t* a, const cutlass::half_t* b, float* c) {
  const Gemm::Arguments arguments({m, n, k}, {a, k}, {b, k}, {c, n}, {c, n}, {1.0F, 0.0F});
  return Gemm()(arguments) == cutlass::Status::kSuccess;
}
