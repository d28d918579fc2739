// The CPU runner's version of the library's header. Here any C++ compiler will do.
#pragma once
