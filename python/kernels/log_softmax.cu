#include "softmax.cuh"

template void axisfold_torch::launch::softmax<true>(const call& on, const array& y);
