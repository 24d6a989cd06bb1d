// For a Catch2 that comes without a library of its main().
#define CATCH_CONFIG_MAIN
#include "support/catch.hpp"
