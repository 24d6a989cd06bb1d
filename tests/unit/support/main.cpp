// Catch2 2 builds its main() here; Catch2 3 links one.
#define CATCH_CONFIG_MAIN
#include "support/catch.hpp"
