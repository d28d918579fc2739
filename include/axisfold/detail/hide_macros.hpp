// Sets aside the macros of windows.h, which break this library, until restore_macros.hpp.
// Every public header has the pair, so there is no include guard.
#pragma push_macro("min")
#pragma push_macro("max")
#pragma push_macro("small")
#undef min
#undef max
#undef small
