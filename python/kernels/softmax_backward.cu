#include "softmax.cuh"

template void axisfold_torch::launch::softmax_backward<false>(const call& on, const array& dy, const array& dx);
