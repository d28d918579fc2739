// Undoes hide_macros.hpp.
#pragma pop_macro("small")
#pragma pop_macro("max")
#pragma pop_macro("min")
