// The library's version. The CMake package reads it from here.
#pragma once

#define AXISFOLD_VERSION_MAJOR 0
#define AXISFOLD_VERSION_MINOR 18
#define AXISFOLD_VERSION_PATCH 0
