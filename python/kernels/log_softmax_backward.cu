#include "softmax.cuh"

template void axisfold_torch::launch::softmax_backward<true>(const call& on, const array& dy, const array& dx);
