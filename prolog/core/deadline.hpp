#pragma once

#include "wire/deadline.hpp"
