#include "softmax.cuh"

template void axisfold_torch::launch::softmax<false>(const call& on, double scale, const array& y);
