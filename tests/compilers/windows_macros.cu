// What windows.h defines, after the C++ library's own headers have had their say.
#include <cstddef>

#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define small char
#define near
#define far

#include "every_call.cu"  // NOLINT(bugprone-suspicious-include)

static_assert(min(1, 2) == 1 && max(1, 2) == 2 && sizeof(small) == 1, "the macros are back after the headers");
