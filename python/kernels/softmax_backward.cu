#include "softmax.cuh"

template void axisfold_torch::launch::softmax_backward<false>(const call& on, double scale, const array& dy,
                                                              const array& dx);
