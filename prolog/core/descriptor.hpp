#pragma once

#include "wire/descriptor.hpp"
