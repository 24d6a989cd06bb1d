#pragma once

#include "wire/exit_code.hpp"
