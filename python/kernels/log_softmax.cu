#include "softmax.cuh"

template void axisfold_torch::launch::softmax<true>(const call& on, double scale, const array& y);
